// What the subcommands that write files and warnings have in common.
#pragma once

#include <string>

#include "cli/terminal.h"
#include "trace/trace.h"

namespace ti::cli {

// An output replaces files, so it must not go where the trace is. Throws InputError if it would.
void refuse_overwriting(const std::string& output, const std::string& input, const Trace& trace);

// Runs `job`, and then prints the warnings, also if it throws.
template <class Job>
auto with_warnings(const Warnings& warnings, Job job) {
  try {
    auto result = job();
    print_warnings(warnings.lines());
    return result;
  } catch (...) {
    print_warnings(warnings.lines());
    throw;
  }
}

}  // namespace ti::cli
