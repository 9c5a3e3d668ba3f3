#include <fmt/core.h>

#include <algorithm>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "export/formats.h"
#include "support/units.h"
#include "trace/native/native_trace.h"

namespace ti::cli::export_command {
namespace {

RunSelection read_selection(const Arguments& arguments, Rank ranks) {
  RunSelection selection{.since = arguments.parsed("--since", parse_seconds).value_or(0),
                         .until = arguments.parsed("--until", parse_seconds).value_or(INFINITY)};
  if (selection.until <= selection.since) throw InputError("--until must be later than --since");
  try {
    if (arguments.has("--only-ranks"))
      selection.ranks = parse_rank_list(arguments.text("--only-ranks"), ranks);
  } catch (const InputError& error) {
    throw InputError(std::string("--only-ranks: ") + error.what());
  }
  return selection;
}

int run(const Arguments& arguments) {
  const ExportFormat& format =
      *std::ranges::find(export_formats(), arguments.text("--format"), &ExportFormat::name);
  std::unique_ptr<Trace> trace = open_to_replay(arguments, trace_path(arguments));
  RunSelection selection = read_selection(arguments, trace->info().ranks);
  Output output(arguments.text("--output"), format.kind, inputs_of(arguments, *trace));
  if (format.kind.members != nullptr && is_native_trace(output.path()))
    throw InputError(output.path(), 0, "a recording is here; choose another folder");
  Warnings warnings;
  Scenario scenario = make_scenario(read_scenario_options(arguments), *trace, warnings);
  std::string advice;
  output.fill([&](const std::string& place) {
    advice = with_warnings(warnings, [&] {
      return format.write({*trace, scenario, place, warnings, arguments.has("--collective-arrows"),
                           output.path(), selection});
    });
  });
  output.commit();
  fmt::print(stream_beside(output), "Wrote {}. {}\n", printable(output.path()), printable(advice));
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
  std::vector<Option> own = {choice,
                             output,
                             arrows,
                             {"--only-ranks", "LIST", "Only these ranks, such as 0-3,8"},
                             {"--since", "TIME", "Only from this simulated time on"},
                             {"--until", "TIME", "Only up to this simulated time"}};
  return {.name = "export",
          .summary = "Write a trace for another simulator or viewer",
          .description = description,
          .examples = {"ti export ti-trace --format simgrid -o exported --platform cluster.xml",
                       "ti export ti-trace --format perfetto -o timeline.json --latency 20us",
                       "ti export ti-trace --format csv --only-ranks 0-3 --until 20ms -o calls.csv",
                       "ti export ti-trace --format goal -o app.goal"},
          .options = trace_options() + own + scenario_options(),
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::export_command
