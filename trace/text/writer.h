// Actions as lines of text.
#pragma once

#include <cstdio>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "trace/text/line_parser.h"
#include "trace/trace.h"

namespace ti::text {

// Appends "RANK NAME FIELDS", with no newline: as much of `action` as SimGrid's syntax can say.
void append_plain(std::string& out, Rank rank, const Action& action);

// Writes the text of `ti cat`, which reads back to equal actions.
class Writer {
 public:
  explicit Writer(const TraceInfo& info);

  // The first line of the text.
  const std::string& header() const { return header_; }
  // The action's line, after the definition of its communicator if that is new. Valid until the next call.
  const std::string& lines(Rank rank, const Action& action);

 private:
  void append_request_key(Rank rank, const Action& action);
  void append_shaping_fields(const Action& action);

  std::string header_;
  Communicator world_;
  Definitions definitions_;
  LineParser parser_;
  std::unordered_set<uint64_t> defined_;
  std::unordered_map<int32_t, RequestKey> keys_;  // Of the latest request with each number.
  std::string out_;
};

}  // namespace ti::text
