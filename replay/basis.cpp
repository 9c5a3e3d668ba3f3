#include "replay/basis.h"

#include <fmt/format.h>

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
  if (changed.empty()) return "The platform was calibrated.";
  return fmt::format("The platform was calibrated, with {} changed.", fmt::join(changed, " and "));
}

std::string compute_basis(const Prediction& prediction, const Scenario& scenario, const TraceInfo& trace) {
  const ScenarioOptions& options = scenario.options;
  if (!scenario.settings.simulate_computation)
    return "Compute is left out: smpi/simulate-computation is off.";
  std::string speedup = options.cpu_speedup == 1 ? "" : fmt::format(", divided by {:g}", options.cpu_speedup);
  if (options.counted_work) {
    std::string text = fmt::format("Compute is counted work at {:.3g} operations a second{}",
                                   scenario.settings.work_rate.value_or(0), speedup);
    if (prediction.timed_compute_share == 0) return text + ".";
    return fmt::format("{}; {:.3g}% of it is timed instead, in code that the pass did not compile.", text,
                       100 * prediction.timed_compute_share);
  }
  if (trace.compute_unit == ComputeUnit::flops)
    return "Compute is the trace's flops at the hosts' speeds" + speedup + ".";
  if (options.recorded_speed)
    return fmt::format("Compute is timed, and scaled from {:.3g} flop/s to the hosts' speeds{}.",
                       *options.recorded_speed, speedup);
  return "Compute is timed, and keeps its recorded duration" + speedup + ".";
}

}  // namespace

std::vector<std::string> basis_of(const Prediction& prediction, const Scenario& scenario,
                                  const TraceInfo& trace) {
  std::vector<std::string> basis = {platform_basis(scenario), compute_basis(prediction, scenario, trace)};
  if (scenario.options.model == Model::loggp) basis.emplace_back("Messages do not contend for links.");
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
