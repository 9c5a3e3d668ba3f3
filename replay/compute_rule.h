// How long an action computes on its rank's host. Replay and the exports both ask here, so this is the one
// place where --compute, --cpu-speedup, --jitter and the hosts' speeds apply.
#pragma once

#include "replay/scenario.h"
#include "support/inline.h"

namespace ti {

class ComputeRule {
 public:
  // Throws InputError if the trace or the scenario lacks what --compute needs.
  ComputeRule(const TraceInfo& trace, const Scenario& scenario);

  struct Time {
    double counted = 0;  // Seconds that come from the compiler's counts.
    double timed = 0;    // Seconds that come from the clock, or from SimGrid's flops.
    double seconds() const { return counted + timed; }
  };

  // For compute, a local call, or what a collective computes after its messages. Ask once for each.
  TI_INLINE Time of(Rank rank, const Action& action) {
    // SimGrid's switch leaves a collective's own flops in.
    if (!simulated_ && action.kind != Kind::collective) return {};
    Time time = !counts(action)
                    ? Time{0, seconds_of(rank, action.amount)}
                    : Time{static_cast<double>(action.work) / work_rate_, seconds_of(rank, action.uncounted)};
    if (jitter_ == 0 || action.kind != Kind::compute) [[likely]]
      return time;
    double luck = draw(rank);
    return {time.counted * luck, time.timed * luck};
  }

  // Whether the action's time comes from counted work.
  bool counts(const Action& action) const { return work_rate_ != 0 && action.kind == Kind::compute; }

  // Flop/s of one core of the rank's host.
  double speed_of(Rank rank) const { return hosts_[host_of_rank_[rank]].speed; }

 private:
  double draw(Rank rank);
  double seconds_of(Rank rank, double amount) const {
    return follows_host_ ? amount * scale_ / speed_of(rank) : amount * scale_;
  }

  const Host* hosts_;
  const HostId* host_of_rank_;
  bool simulated_;
  bool follows_host_;     // Else an amount keeps its recorded duration on any host.
  double scale_;          // From an amount to flops if it follows the host, and else to seconds.
  double work_rate_ = 0;  // Counted operations a second, or 0 if counts are not used.
  double jitter_;
  uint64_t seed_;
  std::vector<uint64_t> draws_;  // So far, by rank.
};

}  // namespace ti
