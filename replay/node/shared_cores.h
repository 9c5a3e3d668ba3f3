// The work that is under way on crowded cores, for a model that runs in time order.
#pragma once

#include <utility>
#include <vector>

#include "replay/engine/time_heap.h"
#include "replay/node/nodes.h"

namespace ti::node {

// `Owner` names a piece of work to its user.
template <class Owner>
class SharedCores {
 public:
  explicit SharedCores(const Nodes& nodes) : groups_(nodes.groups().size()) {
    for (size_t i = 0; i < groups_.size(); ++i) groups_[i].cores = nodes.groups()[i];
  }

  bool idle() const { return events_.empty(); }
  double next_end() const { return events_.earliest(); }

  void start(Owner owner, uint32_t group_number, double work, double now) {
    Group& group = groups_[group_number];
    group.advance(now);
    group.ends.push(group.progress + work, owner);
    schedule(group);
  }

  // Appends the owners of the work that ends before `horizon`.
  void finish(double now, double horizon, std::vector<Owner>& finished) {
    while (events_.earliest() < horizon) {
      Group& group = *events_.top().item;
      group.advance(now);
      double speed = group.speed();
      do {
        finished.push_back(group.ends.top().item);
        group.ends.remove(0);
      } while (!group.ends.empty() && now + (group.ends.earliest() - group.progress) / speed < horizon);
      schedule(group);
    }
  }

 private:
  // All work in a group goes at one speed, so one measure of progress serves it all.
  struct Group {
    CoreGroup cores;
    double progress = 0;  // The seconds of work that a computation running all along would have done.
    double time = 0;
    engine::TimeHeap<Owner> ends;  // By progress.
    uint32_t timer = engine::absent;

    double speed() const { return cores.speed(ends.size()); }
    void advance(double now) {
      progress = ends.empty() ? 0 : progress + speed() * (now - time);
      time = now;
    }
  };

  void schedule(Group& group) {
    auto placed = [](Group* moved, uint32_t index) { moved->timer = index; };
    if (group.timer != engine::absent) events_.remove(std::exchange(group.timer, engine::absent), placed);
    if (!group.ends.empty())
      events_.push(group.time + (group.ends.earliest() - group.progress) / group.speed(), &group, placed);
  }

  std::vector<Group> groups_;
  engine::TimeHeap<Group*> events_;
};

}  // namespace ti::node
