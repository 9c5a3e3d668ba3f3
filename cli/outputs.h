// What the subcommands that write files and warnings have in common.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cli/command.h"
#include "cli/terminal.h"
#include "support/output.h"
#include "support/process_group.h"
#include "trace/packed/pack_writer.h"
#include "trace/trace.h"

namespace ti::cli {

// The trace with all its files, and the platforms and hostfiles: what no output may replace.
std::vector<Input> inputs_of(const Arguments& arguments, const Trace& trace,
                             const std::string& trace_name = {});

// Standard output, unless the output itself goes there.
inline std::FILE* stream_beside(const Output& output) {
  return output.is_standard_output() ? stderr : stdout;
}

// Writes the packed trace that `add_actions` gives, and says how large it is.
void write_packed(Output& output, const TraceInfo& info, const Warnings& warnings,
                  const std::function<void(PackWriter&)>& add_actions);
// Writes all of a trace, and only returns that sentence.
std::string pack_into(Output& output, const Trace& trace, Warnings& warnings);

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
