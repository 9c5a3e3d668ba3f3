// What further replays on changed machines tell.
#pragma once

#include <array>
#include <optional>

#include "analysis/report/explanation.h"

namespace ti::report {

// As the POP Centre of Excellence defines them. Each is from 0 to 1, and their product is `parallel`.
struct Efficiencies {
  double parallel = 1;
  double load_balance = 1;
  // Unknown if the program cannot finish on an ideal network, where its wildcards may match differently.
  std::optional<double> serialisation;
  std::optional<double> transfer;
};

// The time on a network with no latency, no overheads and endless bandwidth.
std::optional<double> time_on_ideal_network(const Trace& trace, const Scenario& scenario,
                                            const Explanation& run);
Efficiencies efficiencies_of(const Explanation& run, std::optional<double> ideal_time);

struct Sensitivity {
  enum Change : uint8_t { cores_twice_as_fast, twice_the_bandwidth, half_the_latency, changes };
  static constexpr std::array<double, 2> slowdowns = {0.01, 0.05};

  // False if the figures are estimates from the critical path: the most that a change can gain.
  bool replayed = false;
  std::array<std::optional<double>, changes> times;
  // The latency that may be added to each message before the run is slower by each of `slowdowns`. Infinite
  // if no rank waits for a message, and empty if unknown.
  std::array<std::optional<double>, slowdowns.size()> latency_tolerance;
};

Sensitivity estimate_sensitivity(const Explanation& run);
// Returns the replays that fill in `sensitivity`. They may run side by side.
std::vector<std::function<void()>> sensitivity_replays(const Trace& trace, const Scenario& scenario,
                                                       const Explanation& run, Sensitivity& sensitivity);

}  // namespace ti::report
