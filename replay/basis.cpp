#include "replay/basis.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/text.h"

namespace ti {
namespace {

std::string platform_basis(const Scenario& scenario) {
  const ScenarioOptions& options = scenario.options;
  if (!scenario.settings.calibrated) return "The platform is assumed; 'ti calibrate' measures a real one.";
  const LogGpOverrides& loggp = options.loggp;
  std::vector<std::string_view> changed;
  if (options.latency || loggp.latency) changed.emplace_back("latency");
  if (options.bandwidth || loggp.gap || loggp.gap_per_byte) changed.emplace_back("bandwidth");
  if (loggp.overhead) changed.emplace_back("overhead");
  if (options.eager_limit) changed.emplace_back("the eager limit");
  if (!options.cfg.empty()) changed.emplace_back("the keys of --cfg");
  if (options.topology != Topology::flat) changed.emplace_back("the topology");
  const char* origin = scenario.settings.published ? "fitted to saved benchmarks" : "calibrated";
  if (changed.empty()) return fmt::format("The platform was {}.", origin);
  return fmt::format("The platform was {}, with {} changed.", origin, fmt::join(changed, " and "));
}

std::string percent(double share) { return fmt::format("{:.3g}%", 100 * share); }

std::string describe_recording(const TraceInfo& trace) {
  RecordingNode node = trace.recorded_on;
  if (node.cores == 0) return "";
  int32_t threads = trace.teams.empty() ? 1 : std::ranges::max(trace.teams, {}, &Team::threads).threads;
  return fmt::format(" Recorded with {}{} on {}{}.", counted(node.ranks, "rank"),
                     threads > 1 ? fmt::format(" of {} threads", threads) : "", counted(node.cores, "core"),
                     node.ranks < trace.ranks ? " of each node" : "");
}

std::string describe_estimate(const ComputeEstimate& estimate) {
  constexpr double negligible = 0.005;
  if (estimate.timed_share > 1 - negligible && estimate.rates_from.empty()) return "timed, less its noise";
  std::string text = "counted, at rates learned from " +
                     (estimate.rates_from.empty() ? "the recording" : estimate.rates_from);
  if (!estimate.rates_from.empty() && estimate.adopted_share < 1 - negligible)
    return text + fmt::format(" ({} of it; the rest goes at its mean rate)", percent(estimate.adopted_share));
  return estimate.timed_share < negligible
             ? text
             : text + fmt::format(" ({} is timed)", percent(estimate.timed_share));
}

std::string compute_source(const Prediction& prediction, const Scenario& scenario, const TraceInfo& trace) {
  const ScenarioOptions& options = scenario.options;
  std::string speedup = options.cpu_speedup == 1 ? "" : fmt::format(", divided by {:g}", options.cpu_speedup);
  if (options.compute == ComputeSource::count) {
    std::string text = fmt::format("counted work at {:.3g} operations a second{}",
                                   scenario.settings.work_rate.value_or(0), speedup);
    if (prediction.timed_compute_share == 0) return text;
    return fmt::format("{}; {} of it is timed instead, in code that the pass did not compile", text,
                       percent(prediction.timed_compute_share));
  }
  if (trace.compute_unit == ComputeUnit::flops) return "the trace's flops at the hosts' speeds" + speedup;
  bool is_estimate = trace.estimate && options.compute == ComputeSource::estimate;
  std::string text = is_estimate ? describe_estimate(*trace.estimate) : "timed";
  if (options.recorded_speed)
    return fmt::format("{}, and scaled from {:.3g} flop/s to the hosts' speeds{}", text,
                       *options.recorded_speed, speedup);
  return text + (is_estimate ? "" : ", and keeps its recorded duration") + speedup;
}

std::string compute_basis(const Prediction& prediction, const Scenario& scenario, const TraceInfo& trace) {
  if (!scenario.settings.simulate_computation)
    return "Compute is left out: smpi/simulate-computation is off.";
  double jitter = scenario.settings.jitter;
  return fmt::format("Compute is {}{}.{}", compute_source(prediction, scenario, trace),
                     jitter == 0 ? ""
                                 : fmt::format(", with a jitter of {} (seed {})", percent(jitter),
                                               scenario.options.jitter_seed),
                     describe_recording(trace));
}

}  // namespace

std::vector<std::string> basis_of(const Prediction& prediction, const Scenario& scenario,
                                  const TraceInfo& trace) {
  std::vector<std::string> basis = {platform_basis(scenario), compute_basis(prediction, scenario, trace)};
  basis.insert(basis.end(), trace.provenance.begin(), trace.provenance.end());
  if (scenario.options.model == Model::loggp) basis.emplace_back("Messages do not contend for links.");
  if (prediction.simulated_messages < prediction.messages)
    basis.push_back(fmt::format("Shortcuts stand for {} of the messages; --exact simulates them all.",
                                prediction.messages - prediction.simulated_messages));
  if (!prediction.complete)
    basis.emplace_back("The trace is incomplete, so this is the time of a part of the run.");
  if (prediction.unmodelled_calls != 0)
    basis.push_back(counted(prediction.unmodelled_calls, "call is not modelled, and takes",
                            "calls are not modelled, and take") +
                    " no time.");
  if (prediction.wildcard_receives != 0)
    basis.push_back(counted(prediction.wildcard_receives, "wildcard receive") +
                    " could match other senders on another machine.");
  if (prediction.timing_dependent_calls != 0)
    basis.push_back(counted(prediction.timing_dependent_calls, "poll or choice", "polls or choices") +
                    " among requests could go another way on another machine.");
  return basis;
}

}  // namespace ti
