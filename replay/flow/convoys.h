// In dense traffic, many flows take the same route. They always have the same level, so the solver can see
// them as one flow, a *convoy*, which loads each link as they all do. The convoy times its members on a clock
// of its own, and a solve costs as much as there are pairs of hosts, however many messages are under way.
//
// That much is exact. But each member that comes or goes changes the convoy's size, and so needs a solve. One
// solve serves many of those: a newcomer to a full link waits for it, and the share of a member that has
// ended lies idle until then, each for a small part of its own time.
#pragma once

#include <tsl/robin_map.h>

#include "replay/flow/connections.h"
#include "replay/flow/path.h"

namespace ti::flow {

class Convoys {
 public:
  Convoys(const Scenario& scenario, Sharing& sharing, double share_of_delay);

  bool are_possible() const { return least_flows_ != SIZE_MAX; }
  // For a flow that Sharing has created, and that stands for `count` messages.
  void note(FlowId flow, HostId from, HostId to, double count) {
    if (flow >= members_.size()) members_.resize(flow + 1);
    members_[flow] = {from, to, count};
  }
  // Takes from `flows` those that are to go in convoys, when so many are `under_way` in all.
  void take(std::vector<FlowId>& flows, size_t under_way, double now) {
    if (under_way >= least_flows_) std::erase_if(flows, [&](FlowId flow) { return join(flow, now); });
  }
  bool takes(FlowId flow, size_t under_way, double now) {
    return under_way >= least_flows_ && join(flow, now);
  }

  bool in_use() const { return !numbers_.empty(); }
  // Puts the members that have ended in the place of their convoys.
  void unpack(std::vector<FlowId>& finished, double now, double horizon);
  double next_change() const { return due_; }
  // Gives the convoys their sizes, before a solve.
  void change(double now);

 private:
  struct Member {
    HostId from = 0;
    HostId to = 0;
    double count = 0;
    double began = 0;
    uint32_t convoy = absent;  // For a convoy's own flow.
  };
  struct Convoy {
    HostId from = 0;
    HostId to = 0;
    FlowId flow = absent;
    double count = 0;
    TimeHeap<FlowId> ends;  // By its clock. The flow's work ends with the first.
    std::vector<FlowId> newcomers;
    bool has_changed = false;
  };

  bool join(FlowId flow, double now);
  void note_change(uint32_t number, double due);

  PathFinder paths_;
  Sharing& sharing_;
  double share_of_delay_;
  size_t least_flows_ = SIZE_MAX;
  double due_ = never;
  std::vector<Member> members_;  // By flow.
  std::vector<Convoy> convoys_;
  std::vector<uint32_t> unused_;
  std::vector<uint32_t> changed_;
  std::vector<FlowId> scratch_;
  tsl::robin_map<uint64_t, uint32_t, Mix> numbers_;  // By their hosts.
};

}  // namespace ti::flow
