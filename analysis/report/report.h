// All that `ti report` says about a run, whatever form it is given in.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/check/check.h"
#include "analysis/report/studies.h"
#include "analysis/report/views.h"

namespace ti::report {

// One loss of time, in words.
struct Finding {
  // late_rank, serial_chain, pipeline_fill, collective_imbalance, collective_rounds, small_messages, latency,
  // overloaded_link, contention or bandwidth
  std::string_view cause;
  double share = 0;  // Of the time of all ranks, or of the critical path.
  std::string text;
  std::string_view advice;
  PlaceId place = 0;
  Place where;
  std::optional<size_t> wait;       // Its index in Explanation::waits.
  std::optional<PlaceId> messages;  // The line whose messages it is about.
};

struct Report {
  const Scenario& scenario;
  Explanation run;
  std::vector<Finding> findings;     // Largest first.
  std::vector<std::string> remarks;  // What else a reader should know first.
  Efficiencies efficiencies;
  Sensitivity sensitivity;
  std::optional<std::vector<check::Finding>> faults;  // Empty if the check did not run.
  std::vector<std::string> basis;
  std::optional<Views> views;
};

struct ReportOptions {
  // Whether to replay for the sensitivities and to check for faults. By default, unless the trace is large.
  std::optional<bool> studies;
  bool has_views = false;
  Focus focus;
  int threads = 1;
  std::function<void(double share_done)> progress;
  uint64_t least_events_to_skip = ExplainOptions().least_events_to_skip;
};

// Throws as replay() does, and InputError for a focus after the run's end.
Report make_report(const Trace& trace, const Scenario& scenario, const ReportOptions& options,
                   Warnings& warnings);

// In wording.cpp.
std::vector<Finding> findings_of(const Explanation& run, const Scenario& scenario);
std::vector<std::string> remarks_on(const Report& report);
std::string_view name_of(WaitKind kind);  // "late_sender"
std::string_view name_of(Cost cost);
std::string_view name_of(RunPart part);  // "start-up"
// "the compute before solver.c:61"
std::string name_cost(Cost cost, const Place& place);
std::string_view describe(Sensitivity::Change change);
// "the compute before solver.c:61 on rank 2"; empty if unknown.
std::string describe_origin(const Wait& wait, const Explanation& run);
// "31%", "0.4%"
std::string percent(double share);

}  // namespace ti::report
