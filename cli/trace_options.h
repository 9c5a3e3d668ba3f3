// How every subcommand is told which trace to read.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "trace/trace.h"

namespace ti::cli {

// TRACE, smpirun's --replay in its place, and reading_options().
std::vector<Option> trace_options();
// --np and --dialect alone, for a command that names its traces in its own way.
std::vector<Option> reading_options();

std::string trace_path(const Arguments& arguments);
std::unique_ptr<Trace> open_trace(const Arguments& arguments, const std::string& path);
inline std::unique_ptr<Trace> open_trace(const Arguments& arguments) {
  return open_trace(arguments, trace_path(arguments));
}

}  // namespace ti::cli
