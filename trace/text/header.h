// The comment lines that carry what a trace of `ti cat` has besides its actions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/trace.h"

namespace ti::text {

std::string header_line(const TraceInfo& info);
std::string communicator_line(const Communicator& comm);

// What the comments of a file have said.
struct Header {
  std::optional<TraceInfo> info;  // Only from `ti cat`.
  bool converted = false;         // By simgrid_convert_TI_traces, which adds tags.
  size_t members = 0;             // Of all its communicators.

  // Takes any line that starts with '#'. Throws SyntaxError.
  void read(std::string_view comment, Definitions& definitions);
};

bool is_converter_mark(std::string_view comment);

}  // namespace ti::text
