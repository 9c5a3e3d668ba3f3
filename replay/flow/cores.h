// Hosts that have more ranks than cores. While k computations run on c cores, each goes at min(1, c / k).
// If waiting ranks hold on to their cores, k is the number of ranks.
#pragma once

#include <unordered_map>
#include <vector>

#include "replay/engine/rank_state.h"
#include "replay/flow/time_heap.h"

namespace ti::flow {

class Cores {
 public:
  explicit Cores(const Scenario& scenario) : shared_cores_(scenario.settings.shared_cores) {
    std::vector<int32_t> ranks_on(scenario.platform->hosts().size());
    for (HostId host : *scenario.host_of_rank) {
      int32_t cores = shared_cores_ > 0 ? shared_cores_ : scenario.platform->hosts()[host].cores;
      if (++ranks_on[owner(host)] > cores) {
        Crowded& crowded = crowded_[owner(host)];
        crowded.cores = cores;
        if (scenario.settings.waiting_holds_core) crowded.holders = ranks_on[owner(host)];
      }
    }
  }

  // The host whose cores `host` computes on.
  HostId owner(HostId host) const { return shared_cores_ > 0 ? 0 : host; }
  bool is_crowded(HostId host) const { return !crowded_.empty() && crowded_.contains(host); }
  bool idle() const { return events_.empty(); }
  double next_end() const { return events_.earliest(); }

  void start(HostId host, engine::Lane* lane, double seconds, double now) {
    Crowded& crowded = crowded_.at(host);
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
    size_t holders = 0;   // Ranks that take their share even while they wait.
    double progress = 0;  // The seconds of work that a computation running all along would have done.
    double time = 0;
    TimeHeap<engine::Lane*> ends;
    uint32_t timer = absent;

    double speed() const {
      return std::min(1.0, cores / static_cast<double>(std::max(holders, ends.size())));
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

  int32_t shared_cores_;
  std::unordered_map<HostId, Crowded> crowded_;
  TimeHeap<Crowded*> events_;
};

}  // namespace ti::flow
