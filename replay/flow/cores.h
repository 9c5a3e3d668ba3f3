// Hosts that have more ranks than cores. While k computations run on c cores, each goes at min(1, c / k),
// less what the scheduler wastes while k is above c.
// If waiting ranks hold on to their cores, k is the number of ranks.
//
// Ranks that poll look busy, so where they divide evenly a real scheduler sees no reason to move one. Then
// each core is shared by itself, and one can idle while two ranks compute on another.
#pragma once

#include <map>
#include <vector>

#include "replay/engine/rank_state.h"
#include "replay/flow/time_heap.h"

namespace ti::flow {

class Cores {
 public:
  explicit Cores(const Scenario& scenario) {
    const Settings& settings = scenario.settings;
    const std::vector<HostId>& hosts = *scenario.host_of_rank;
    auto machine_of = [&](size_t rank) { return settings.shared_cores > 0 ? 0 : hosts[rank]; };
    std::vector<int32_t> ranks_on(scenario.platform->hosts().size());
    for (size_t rank = 0; rank < hosts.size(); ++rank) ++ranks_on[machine_of(rank)];

    std::vector<int32_t> placed(ranks_on.size());
    for (size_t rank = 0; rank < hosts.size(); ++rank) {
      HostId machine = machine_of(rank);
      int32_t cores =
          settings.shared_cores > 0 ? settings.shared_cores : scenario.platform->hosts()[machine].cores;
      if (ranks_on[machine] <= cores) continue;
      int32_t groups = settings.ranks_keep_cores && ranks_on[machine] % cores == 0 ? cores : 1;
      Crowded& crowded = groups_[{machine, placed[machine]++ % groups}];
      crowded.cores = cores / groups;
      crowded.efficiency = settings.crowded_efficiency;
      if (settings.waiting_holds_core) ++crowded.holders;
      group_of_rank_.resize(hosts.size());
      group_of_rank_[rank] = &crowded;
    }
  }

  bool is_crowded(Rank rank) const { return !group_of_rank_.empty() && group_of_rank_[rank] != nullptr; }
  bool idle() const { return events_.empty(); }
  double next_end() const { return events_.earliest(); }

  void start(engine::Lane* lane, double seconds, double now) {
    Crowded& crowded = *group_of_rank_[lane->rank];
    crowded.advance(now);
    crowded.ends.push(crowded.progress + seconds, lane);
    schedule(crowded);
  }

  // Appends the lanes whose computations end before `horizon`.
  void finish(double now, double horizon, std::vector<engine::Lane*>& finished) {
    while (events_.earliest() < horizon) {
      Crowded& crowded = *events_.top().item;
      crowded.advance(now);
      double speed = crowded.speed();
      do {
        finished.push_back(crowded.ends.top().item);
        crowded.ends.remove(0);
      } while (!crowded.ends.empty() && now + (crowded.ends.earliest() - crowded.progress) / speed < horizon);
      schedule(crowded);
    }
  }

 private:
  struct Crowded {
    int32_t cores = 1;
    double efficiency = 1;
    size_t holders = 0;   // Ranks that take their share even while they wait.
    double progress = 0;  // The seconds of work that a computation running all along would have done.
    double time = 0;
    TimeHeap<engine::Lane*> ends;
    uint32_t timer = absent;

    double speed() const {
      auto competing = static_cast<double>(std::max(holders, ends.size()));
      return competing > cores ? efficiency * cores / competing : 1;
    }
    void advance(double now) {
      progress = ends.empty() ? 0 : progress + speed() * (now - time);
      time = now;
    }
  };

  void schedule(Crowded& crowded) {
    auto placed = [](Crowded* moved, uint32_t index) { moved->timer = index; };
    if (crowded.timer != absent) events_.remove(std::exchange(crowded.timer, absent), placed);
    if (!crowded.ends.empty())
      events_.push(crowded.time + (crowded.ends.earliest() - crowded.progress) / crowded.speed(), &crowded,
                   placed);
  }

  std::map<std::pair<HostId, int32_t>, Crowded> groups_;  // Of cores that ranks share.
  std::vector<Crowded*> group_of_rank_;
  TimeHeap<Crowded*> events_;
};

}  // namespace ti::flow
