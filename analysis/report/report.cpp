#include "analysis/report/report.h"

#include <fmt/core.h>

#include "replay/basis.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/units.h"

namespace ti::report {
namespace {

// Actions and messages. Up to here, the studies' dozen or two of replays take a few seconds.
constexpr uint64_t most_events_studied = 3'000'000;

}  // namespace

Report make_report(const Trace& trace, const Scenario& scenario, const ReportOptions& options,
                   Warnings& warnings) {
  Report report{scenario};
  const Explanation& run = report.run;
  ExplainOptions explaining{!scenario.options.phase, options.least_events_to_skip, options.progress};
  report.run = explain(trace, scenario, warnings, explaining);
  if (options.focus.time > run.end())
    throw InputError(fmt::format("--focus-time {} is after the end of the run, at {}",
                                 format_seconds(*options.focus.time), format_seconds(run.end())));
  report.findings = findings_of(run, scenario);
  report.sensitivity = estimate_sensitivity(run);
  report.basis = basis_of(run.prediction, scenario, trace.info());

  Warnings repeated;
  std::vector<std::function<void()>> tasks;
  if (options.studies.value_or(run.prediction.actions + run.prediction.messages <= most_events_studied)) {
    tasks = sensitivity_replays(trace, scenario, run, report.sensitivity);
    tasks.emplace_back([&] { report.faults = check::find_faults(trace, repeated); });
  }
  std::optional<double> ideal_time;
  tasks.emplace_back([&] { ideal_time = time_on_ideal_network(trace, scenario, run); });
  if (options.has_views)
    tasks.emplace_back(
        [&] { report.views = make_views(trace, scenario, report.run, report.findings, options.focus); });
  run_in_parallel(tasks, options.threads);
  report.efficiencies = efficiencies_of(run, ideal_time);
  report.remarks = remarks_on(report);
  return report;
}

}  // namespace ti::report
