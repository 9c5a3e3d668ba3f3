#include "replay/compute_rule.h"

#include <cmath>

#include "support/error.h"
#include "support/random.h"

namespace ti {

ComputeRule::ComputeRule(const TraceInfo& trace, const Scenario& scenario)
    : hosts_(scenario.platform->hosts().data()),
      host_of_rank_(scenario.host_of_rank->data()),
      simulated_(scenario.settings.simulate_computation),
      jitter_(scenario.settings.jitter),
      seed_(scenario.options.jitter_seed),
      draws_(jitter_ != 0 ? trace.ranks : 0) {
  const ScenarioOptions& options = scenario.options;
  bool recorded = trace.compute_unit == ComputeUnit::nanoseconds;
  follows_host_ = !recorded || options.recorded_speed;
  scale_ = (recorded ? 1e-9 * options.recorded_speed.value_or(1) : 1) / options.cpu_speedup;
  if (options.compute != ComputeSource::count) return;
  if (!trace.counted_work)
    throw InputError(
        "--compute work needs a trace of a program built with ticc, ticxx or tifort, and without "
        "--ti-no-count-work");
  if (!scenario.settings.work_rate)
    throw InputError("--compute work needs --work-rate, or a platform from ti calibrate");
  work_rate_ = *scenario.settings.work_rate * options.cpu_speedup;
}

// Noise mostly takes a little and now and then much, as an exponential does. The mean is 1.
double ComputeRule::draw(Rank rank) {
  uint64_t bits = random_bits(random_bits(seed_, rank), draws_[rank]++);
  return 1 + jitter_ * (-std::log(std::ldexp(static_cast<double>((bits >> 11) + 1), -53)) - 1);
}

}  // namespace ti
