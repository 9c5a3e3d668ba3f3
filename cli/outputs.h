// What the subcommands that write files and warnings have in common.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cli/terminal.h"
#include "support/process_group.h"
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

// Runs a job that `processes` share, if there are any, and leaves their group. True in the one process that
// is to print the result. Only that one prints the warnings, and throws what the job threw.
bool run_shared(std::unique_ptr<ProcessGroup> processes, const Warnings& warnings,
                const std::function<void()>& job);

}  // namespace ti::cli
