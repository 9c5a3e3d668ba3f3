#include <fmt/core.h>

#include <filesystem>

#include "cli/command.h"
#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "export/formats.h"

namespace ti::cli::export_command {
namespace {

// An export replaces files, so it must not go where the trace is.
void refuse_overwriting(const std::string& output, const std::string& input, const Trace& trace) {
  namespace fs = std::filesystem;
  std::error_code missing;
  if (!fs::exists(output, missing)) return;
  auto is_output = [&](const fs::path& path) {
    return fs::equivalent(path, output, missing) ||
           fs::equivalent(fs::absolute(path).parent_path(), output, missing);
  };
  bool clashes =
      fs::equivalent(input, output, missing) || (!fs::is_directory(input, missing) && is_output(input));
  for (Rank rank = 0; rank < trace.info().ranks && !clashes; ++rank) clashes = is_output(trace.file_of(rank));
  if (clashes) throw InputError(output, 0, "the trace itself is here; choose another place for the export");
}

int run(const Arguments& arguments) {
  std::string output = arguments.text("--output");
  if (output.empty()) throw InputError("--output is empty");
  std::unique_ptr<Trace> trace = open_trace(arguments);
  refuse_overwriting(output, trace_path(arguments), *trace);
  Warnings warnings;
  Scenario scenario = make_scenario(read_scenario_options(arguments), trace->info(), warnings);
  for (const ExportFormat& format : export_formats()) {
    if (format.name != arguments.text("--format")) continue;
    std::string advice;
    try {
      advice = format.write({*trace, scenario, output, warnings});
    } catch (...) {
      print_warnings(warnings.lines());
      throw;
    }
    print_warnings(warnings.lines());
    fmt::print(output == "/dev/stdout" ? stderr : stdout, "Wrote {}. {}\n", printable(output),
               printable(advice));
  }
  return 0;
}

Command define() {
  Option choice{.names = "--format", .value = "NAME", .help = "What to write", .required = true};
  std::string description = "Writes a trace for another tool, and warns about what that cannot keep.\n";
  for (const ExportFormat& format : export_formats()) {
    choice.choices.emplace_back(format.name);
    description += fmt::format("\n  {:10}{}", format.name, format.description);
  }
  Option output{
      .names = "-o,--output", .value = "FILE", .help = "The file or folder to write", .required = true};
  return {.name = "export",
          .summary = "Write a trace for another simulator or viewer",
          .description = description,
          .examples = {"ti export ti-trace --format simgrid -o exported --platform cluster.xml",
                       "ti export ti-trace --format goal -o app.goal"},
          .options = trace_options() + std::vector<Option>{choice, output} + scenario_options(),
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::export_command
