#include <fmt/core.h>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "export/formats.h"

namespace ti::cli::export_command {
namespace {

int run(const Arguments& arguments) {
  std::string output = arguments.text("--output");
  std::unique_ptr<Trace> trace = open_trace(arguments);
  refuse_overwriting(output, trace_path(arguments), *trace);
  Warnings warnings;
  Scenario scenario = make_scenario(read_scenario_options(arguments), trace->info(), warnings);
  for (const ExportFormat& format : export_formats()) {
    if (format.name != arguments.text("--format")) continue;
    std::string advice = with_warnings(warnings, [&] {
      return format.write({*trace, scenario, output, warnings, arguments.has("--collective-arrows")});
    });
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
  Option arrows{"--collective-arrows", "", "In a timeline, also draw the messages inside collectives"};
  return {.name = "export",
          .summary = "Write a trace for another simulator or viewer",
          .description = description,
          .examples = {"ti export ti-trace --format simgrid -o exported --platform cluster.xml",
                       "ti export ti-trace --format perfetto -o timeline.json --latency 20us",
                       "ti export ti-trace --format goal -o app.goal"},
          .options = trace_options() + std::vector<Option>{choice, output, arrows} + scenario_options(),
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::export_command
