#include "analysis/report/studies.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <utility>

#include "replay/node/nodes.h"
#include "support/error.h"

namespace ti::report {
namespace {

constexpr int most_probes = 24;
constexpr double tolerance_precision = 0.005;

std::optional<Prediction> predict(const Trace& trace, const Scenario& scenario) {
  Warnings repeated;
  try {
    return replay(trace, scenario, repeated);
  } catch (const ProgramFault&) {
    return std::nullopt;
  }
}

// Replays a run on changed machines. The run itself may have taken no shortcuts, so what the others make of
// it must not pass for a change's effect. Each thread needs its own copy.
class WhatIf {
 public:
  WhatIf(const Trace& trace, const Scenario& scenario, const Explanation& run)
      : trace_(trace),
        time_(run.prediction.simulated_time),
        unchanged_(std::async(std::launch::deferred, predict, std::cref(trace), std::cref(scenario))) {}

  std::optional<double> time_after(const Scenario& change) const {
    std::optional<Prediction> after = predict(trace_, change);
    if (!after) return std::nullopt;
    if (after->simulated_messages == after->messages) return after->simulated_time;
    const std::optional<Prediction>& before = unchanged_.get();
    if (!before || before->simulated_time <= 0) return after->simulated_time;
    return after->simulated_time / before->simulated_time * time_;
  }

 private:
  const Trace& trace_;
  double time_;
  std::shared_future<std::optional<Prediction>> unchanged_;  // Replayed once, if it is needed.
};

// Where messages cost nothing, a collective in which every rank needs every other's data is a barrier.
class FreeCollectives final : public Collectives {
 public:
  explicit FreeCollectives(std::shared_ptr<const Collectives> real) : real_(std::move(real)) {}

  void plan(const CollectiveCall& call, Schedule& schedule) const override {
    using enum Collective;
    Collective kind = call.action.collective;
    bool is_dense = (kind == alltoall || kind == allgather || kind == reduce_scatter_block) &&
                    call.action.recv.bytes() > 0 && !call.action.comm->is_inter();
    if (!is_dense) return real_->plan(call, schedule);
    for (Rank distance = 1; distance < call.size; distance *= 2)
      schedule.sendrecv((call.rank + distance) % call.size, 0,
                        (call.rank + call.size - distance) % call.size);
  }

 private:
  std::shared_ptr<const Collectives> real_;
};

Scenario changed(Scenario scenario, Sensitivity::Change change) {
  if (change == Sensitivity::cores_twice_as_fast) scenario.options.cpu_speedup *= 2;
  if (change == Sensitivity::twice_the_bandwidth) scenario.bandwidth_scale *= 2;
  if (change == Sensitivity::half_the_latency) scenario.latency_scale /= 2;
  return scenario;
}

// The time rises with added latency in straight pieces, each steeper than the last. So a line through two
// points that are too slow leads to the answer from above, and exactly once both are on its piece. Contention
// can bend the curve the other way; then the bracket is halved.
std::optional<double> find_latency_tolerance(const WhatIf& what_if, Scenario scenario, const Explanation& run,
                                             double slowdown) {
  double time = run.prediction.simulated_time;
  double allowed = slowdown * time;
  if (run.prediction.messages == 0 || time <= 0) return INFINITY;

  struct Probe {
    double added = 0;
    double excess = 0;
  };
  Probe low{0, -allowed};
  std::optional<Probe> high;
  std::optional<Probe> higher;
  double endless = 2 * (run.end() + allowed);
  double added =
      run.path.costs.messages > 0 ? allowed / static_cast<double>(run.path.costs.messages) : endless;
  for (int i = 0; i < most_probes; ++i) {
    scenario.added_latency = added;
    std::optional<double> slower = what_if.time_after(scenario);
    if (!slower) return std::nullopt;
    Probe probe{added, *slower - time - allowed};
    if (std::abs(probe.excess) <= tolerance_precision * allowed) return added;
    if (probe.excess < 0)
      low = probe;
    else
      higher = std::exchange(high, probe);

    if (!high) {
      if (added >= endless) return INFINITY;
      added = std::min(4 * added, endless);
      continue;
    }
    if (high->added - low.added <= tolerance_precision * high->added) break;
    Probe other = higher && probe.excess > 0 ? *higher : low;
    added = high->added - high->excess * (high->added - other.added) / (high->excess - other.excess);
    bool stalls = probe.excess < 0 && high->excess > -4 * probe.excess;
    if (stalls || !(added > low.added && added < high->added)) added = (low.added + high->added) / 2;
  }
  return low.added;
}

}  // namespace

std::optional<double> time_on_ideal_network(const Trace& trace, const Scenario& scenario,
                                            const Explanation& run) {
  Scenario ideal = scenario;
  ideal.collectives = std::make_shared<FreeCollectives>(scenario.collectives);
  Settings& settings = ideal.settings;
  settings.reduce_seconds_per_byte = settings.copy_seconds_per_byte = 0;
  settings.host_overheads.clear();
  for (Protocol* protocol : {&settings.network, settings.within_host ? &*settings.within_host : nullptr}) {
    if (protocol == nullptr) continue;
    protocol->send_overhead = protocol->isend_overhead = protocol->recv_overhead = {};
    protocol->send_tail = protocol->connect_time = protocol->send_load = 0;
  }

  // With nothing to contend for, the faster model will do, unless ranks contend for cores. But only
  // the other merges messages.
  if (!node::Nodes(scenario).any_crowded() && run.shortcuts == nullptr) ideal.options.model = Model::loggp;
  ideal.options.loggp = {.latency = 0, .gap_per_byte = 0};
  ideal.latency_scale = 0;
  ideal.bandwidth_scale = 1e12;
  std::optional<Prediction> prediction = predict(trace, ideal);
  return prediction ? std::optional(prediction->simulated_time) : std::nullopt;
}

Efficiencies efficiencies_of(const Explanation& run, std::optional<double> ideal_time) {
  auto ratio = [](double part, double whole) { return whole > 0 ? std::min(1.0, part / whole) : 1.0; };
  double time = run.prediction.simulated_time;
  double most = 0;
  for (const RankTime& rank : run.ranks) most = std::max(most, rank.split.compute);
  Efficiencies result{ratio(run.prediction.mean.compute, time), ratio(run.prediction.mean.compute, most)};
  if (!ideal_time) return result;
  double ideal = std::min(std::max(*ideal_time, most), time);
  result.serialisation = ratio(most, ideal);
  result.transfer = ratio(ideal, time);
  return result;
}

Sensitivity estimate_sensitivity(const Explanation& run) {
  double time = run.prediction.simulated_time;
  const PathCosts& path = run.path.costs;
  Sensitivity estimate{.times = {time - path.compute / 2, time - path.bandwidth / 2,
                                 time - (path.latency - path.overhead) / 2}};
  for (size_t i = 0; i < Sensitivity::slowdowns.size() && path.messages > 0; ++i)
    estimate.latency_tolerance[i] = Sensitivity::slowdowns[i] * time / static_cast<double>(path.messages);
  return estimate;
}

std::vector<std::function<void()>> sensitivity_replays(const Trace& trace, const Scenario& scenario,
                                                       const Explanation& run, Sensitivity& sensitivity) {
  sensitivity.replayed = true;
  std::vector<std::function<void()>> replays;
  WhatIf what_if(trace, scenario, run);
  for (size_t i = 0; i < Sensitivity::slowdowns.size(); ++i)
    replays.emplace_back([&, i, what_if] {
      sensitivity.latency_tolerance[i] =
          find_latency_tolerance(what_if, scenario, run, Sensitivity::slowdowns[i]);
    });
  for (size_t i = 0; i < Sensitivity::changes; ++i)
    replays.emplace_back([&, i, what_if] {
      sensitivity.times[i] = what_if.time_after(changed(scenario, static_cast<Sensitivity::Change>(i)));
    });
  return replays;
}

}  // namespace ti::report
