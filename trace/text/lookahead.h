// What a rank's later lines say about the requests that it has pending now.
#pragma once

#include <optional>

#include "trace/text/layout.h"
#include "trace/text/requests.h"
#include "trace/text/survey.h"

namespace ti::text {

// Never moves the lines that it is given, and reads only a bounded way past them.
class Lookahead {
 public:
  explicit Lookahead(Survey& survey) : survey_(survey), parser_(survey.make_parser()) {}

  struct Fate {
    KeyCounts named;               // How many requests of each key a later wait or test names.
    bool waitall_follows = false;  // Before their keys are used again.
  };
  Fate fate_of(KeyCounts pending, const RankLines& lines);

  // Whether the rank's next twenty lines have a wait or a test. It costs far less than parsing them.
  static bool names_request_soon(const RankLines& lines);

  // Whether the next call, compute aside, could belong to the same loop of polls.
  bool goes_on_polling(const RankLines& lines);

  // The source that a later wait gives for the persistent receive that has just been started.
  std::optional<Rank> source_of_started(int32_t tag, KeyCounts pending, const RankLines& lines);

 private:
  template <class Visit>
  void visit_later(const RankLines& lines, Visit visit);
  RequestKey key_in(const Action& action);

  Survey& survey_;
  LineParser parser_;
};

}  // namespace ti::text
