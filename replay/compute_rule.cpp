#include "replay/compute_rule.h"

#include "support/error.h"

namespace ti {

ComputeRule::ComputeRule(const TraceInfo& trace, const Scenario& scenario)
    : hosts_(scenario.platform->hosts().data()),
      host_of_rank_(scenario.host_of_rank->data()),
      simulated_(scenario.settings.simulate_computation) {
  const ScenarioOptions& options = scenario.options;
  bool recorded = trace.compute_unit == ComputeUnit::nanoseconds;
  follows_host_ = !recorded || options.recorded_speed;
  scale_ = (recorded ? 1e-9 * options.recorded_speed.value_or(1) : 1) / options.cpu_speedup;
  if (!options.counted_work) return;
  if (!trace.counted_work)
    throw InputError("--compute work needs a trace of a program built with ticc --ti-count-work");
  if (!scenario.settings.work_rate)
    throw InputError("--compute work needs --work-rate, or a platform from ti calibrate");
  work_rate_ = *scenario.settings.work_rate * options.cpu_speedup;
}

}  // namespace ti
