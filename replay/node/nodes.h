// What the ranks on a host share, whichever network model runs. This is about its cores; links.h has
// its memory.
//
// Each busy thread of a rank has a core to itself unless its host has more of them than cores. There, while k
// threads compete for c cores, each goes at c / k, less what the scheduler wastes.
#pragma once

#include <algorithm>
#include <vector>

#include "replay/observer.h"
#include "replay/scenario.h"

namespace ti::node {

// Cores, and the ranks that outnumber them.
struct CoreGroup {
  int32_t cores = 1;
  size_t ranks = 0;
  double efficiency = 1;
  bool waiting_holds_core = false;
  double threads = 0;  // The busy ones, of all its ranks.

  // Of each of `busy` ranks that work at once, as a share of one core.
  double speed(size_t busy) const {
    double competing = static_cast<double>(busy) * (threads / static_cast<double>(ranks));
    if (waiting_holds_core && busy < ranks) competing += static_cast<double>(ranks - busy);
    return competing > cores ? efficiency * cores / competing : 1;
  }
};

class Nodes {
 public:
  explicit Nodes(const Scenario& scenario);

  const std::vector<CoreGroup>& groups() const { return groups_; }
  bool any_crowded() const { return !group_of_rank_.empty(); }

  // Whether the rank has to compete for a core to do this.
  bool competes(Rank rank, Activity activity) const {
    return any_crowded() && group_of_rank_[rank] != own_core &&
           (activity == Activity::compute || (activity == Activity::overhead && overhead_factor_ > 0));
  }

  // Whether a copy or a reduction that takes `seconds` alone could be slowed by the host's other ranks.
  bool competes_for_memory(Rank rank, int64_t bytes, double seconds) const {
    return !fair_memory_rate_.empty() && bytes >= least_bytes_in_memory && seconds > 0 &&
           static_cast<double>(bytes) > seconds * fair_memory_rate_[rank];
  }

  // The rest is for what competes for a core.
  uint32_t group_of(Rank rank) const { return group_of_rank_[rank]; }
  // The seconds of a core that it needs, if it would take `seconds` on a host to itself.
  double work(Activity activity, double seconds) const {
    return activity == Activity::overhead ? seconds * overhead_factor_ : seconds;
  }
  // How long it lasts while all ranks of its group are busy.
  double seconds_when_full(Rank rank, Activity activity, double seconds) const {
    const CoreGroup& group = groups_[group_of(rank)];
    return work(activity, seconds) / group.speed(group.ranks);
  }

 private:
  static constexpr uint32_t own_core = UINT32_MAX;
  // Less than this has just been received, and is still in the core's cache.
  static constexpr int64_t least_bytes_in_memory = 32 << 10;

  double overhead_factor_;
  std::vector<CoreGroup> groups_;
  std::vector<uint32_t> group_of_rank_;   // Empty if no host is crowded.
  std::vector<double> fair_memory_rate_;  // By rank; empty if no host's memory is shared.
};

}  // namespace ti::node
