#include "analysis/report/report.h"

#include <fmt/core.h>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/report_text.h"
#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "export/report/report_files.h"
#include "support/parallel.h"
#include "support/units.h"

namespace ti::cli::report_command {
namespace {

constexpr int64_t default_rows = 10;

report::ReportOptions read_report_options(const Arguments& arguments, Rank ranks) {
  report::ReportOptions options;
  if (arguments.text("--studies", "auto") != "auto") options.studies = arguments.text("--studies") == "all";
  options.focus = {arguments.integer("--focus-rank", 0, ranks - 1),
                   arguments.parsed("--focus-time", parse_seconds)};
  options.has_views = arguments.has("--output");
  options.threads = read_threads(arguments, usable_cores());
  return options;
}

int run(const Arguments& arguments) {
  ScenarioOptions scenario_options = read_scenario_options(arguments);
  int64_t rows = arguments.integer("--rows", 1, INT32_MAX).value_or(default_rows);
  std::unique_ptr<Trace> trace = open_to_replay(arguments, trace_path(arguments));
  report::ReportOptions options = read_report_options(arguments, trace->info().ranks);
  std::optional<Output> page;
  if (options.has_views)
    page.emplace(arguments.text("--output"), report_page_kind, inputs_of(arguments, *trace));

  Warnings warnings;
  Scenario scenario = make_scenario(scenario_options, *trace, warnings);
  report::Report report = with_warnings(warnings, [&] {
    ProgressLine progress("replaying");
    options.progress = [&](double share_done) { progress.update(share_done); };
    return report::make_report(*trace, scenario, options, warnings);
  });

  ReportDocument document{report, trace_path(arguments), warnings.lines()};
  if (page) {
    page->write(report_as_page(document));
    page->commit();
  }
  if (arguments.has("--json")) {
    fmt::print("{}\n", report_as_json(document));
  } else if (!page || !page->is_standard_output()) {
    print_summary(report);
    page ? fmt::print("\nWrote {}.\n", printable(page->path())) : print_details(report, rows);
  }
  return 0;
}

Command define() {
  std::vector<Option> own = {
      {"-o,--output", "FILE", "Write a page with a timeline: one HTML file that needs no network"},
      {"--json", "", "Print the report as JSON"},
      {"--rows", "N", "The most rows in a table of the text (default 10)"},
      {"--studies",
       "WHICH",
       "Replay for the sensitivities, and check for faults (auto: unless the trace is large)",
       {"auto", "all", "none"}},
      {"--focus-rank", "N", "The rank around which a large run's timeline is exact"},
      {"--focus-time", "TIME", "The moment around which a large run's timeline is exact"},
      {"--threads", "N", "Run this many replays at once (default: one for each core)"}};
  return {.name = "report",
          .summary = "Explain a prediction: which line waits for which, and what would help",
          .description =
              "Replays a trace and names its largest losses by source line. Then come the waits with their "
              "causes,\n"
              "the critical path, the POP efficiencies, what a better machine would gain, and the traffic.\n"
              "Exits 1 if the program deadlocks or its calls do not match.",
          .examples = {"ti report ti-trace -o report.html",
                       "ti report ti-trace --latency 20us --bandwidth 1Gbps --json"},
          .options = trace_options() + own + scenario_options(),
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::report_command
