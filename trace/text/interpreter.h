#pragma once

#include <string_view>

#include "support/warnings.h"
#include "trace/text/lookahead.h"
#include "trace/text/rank_state.h"
#include "trace/text/survey.h"

namespace ti::text {

// Gives a line of SimGrid's its meaning among the rank's other lines, and says what it had to assume.
class Interpreter {
 public:
  Interpreter(Survey& survey, Warnings& warnings)
      : survey_(survey), warnings_(warnings), lookahead_(survey) {}

  // Changes `line.action`, whose lists then last until the next call. Throws InputError.
  void interpret(Line& line, RankState& state);
  void warn(const RankState& state, const std::string& message, Concern concern = Concern::other);
  void warn_of_loss(const RankState& state, const std::string& message) {
    warn(state, message, Concern::lost_detail);
  }

 private:
  void recover_source(Line& line, const RankState& state);
  void recover_start(Action& action, RankState& state);
  void recover_epoch(Action& action, const RankState& state);
  void post(const Line& line, Action& action, RankState& state);
  void wait_or_test(Line& line, RankState& state);
  void wait_or_test_numbered(Action& action, RankState& state);
  bool was_posted(const RequestKey& key, RankState& state);
  void wait_all(Line& line, RankState& state);
  void wait_any(Action& action, RankState& state);
  void test_many(Action& action, RankState& state);
  uint64_t end_all_but(const KeyCounts& kept, Action& action, RankState& state);
  void name_call(Action& action, std::string_view call);

  Survey& survey_;
  Warnings& warnings_;
  Lookahead lookahead_;
  Lists lists_;
};

}  // namespace ti::text
