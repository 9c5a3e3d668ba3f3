#include "analysis/report/report.h"

#include "replay/basis.h"
#include "support/parallel.h"

namespace ti::report {
namespace {

// Actions and messages. Up to here, the studies' dozen or two of replays take a few seconds.
constexpr uint64_t most_events_studied = 3'000'000;

// Fills in what the user left open, from the first finding.
Focus focus_on_finding(Focus focus, const Report& report) {
  size_t index = report.findings.empty() ? 0 : report.findings[0].wait.value_or(0);
  const Wait::Instance& longest = report.run.waits[index].longest;
  focus.ranks = focus.ranks.value_or(std::pair(longest.rank, longest.late_rank));
  focus.time = focus.time.value_or((longest.begin + longest.end) / 2);
  return focus;
}

}  // namespace

Report make_report(const Trace& trace, const Scenario& scenario, const ReportOptions& options,
                   Warnings& warnings) {
  Report report{scenario};
  const Explanation& run = report.run;
  std::optional<double> ideal_time;
  run_in_parallel(
      {[&] { report.run = explain(trace, scenario, warnings, options.timeline, options.progress); },
       [&] { ideal_time = time_on_ideal_network(trace, scenario); }},
      options.threads);
  report.findings = findings_of(run, scenario);
  report.efficiencies = efficiencies_of(run, ideal_time);
  report.sensitivity = estimate_sensitivity(run);
  report.basis = basis_of(run.prediction, scenario, trace.info());

  if (options.studies.value_or(run.prediction.actions + run.prediction.messages <= most_events_studied)) {
    Warnings repeated;
    std::vector<std::function<void()>> tasks = sensitivity_replays(trace, scenario, run, report.sensitivity);
    tasks.emplace_back([&] { report.faults = check::find_faults(trace, repeated); });
    if (run.timeline && !run.timeline->overview.empty() && !run.waits.empty())
      tasks.emplace_back([&] {
        report.run.timeline =
            explain(trace, scenario, repeated, focus_on_finding(*options.timeline, report)).timeline;
      });
    run_in_parallel(tasks, options.threads);
  }
  report.remarks = remarks_on(report);
  return report;
}

}  // namespace ti::report
