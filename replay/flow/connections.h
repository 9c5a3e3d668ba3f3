// Keeps the messages from one rank to another in single file, as a real connection does. The first of several
// then arrives early, not all of them at the end, which is what lets a pipeline overlap.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <vector>

#include "replay/engine/post.h"
#include "replay/flow/sharing.h"

namespace ti::flow {

class Connections {
 public:
  struct Way {
    Rank from;
    Rank to;
    bool queues_at_sender;  // After its connection, with the sender's messages to other ranks.
  };

  // For a flow whose latency is over. False if it has to wait its turn.
  bool enter(const Way& way, FlowId flow) {
    if (flow >= ways_.size()) ways_.resize(flow + 1);
    ways_[flow] = way;
    return pairs_.enter(pair_of(way), flow) && pass_sender(flow);
  }

  // For a flow that has ended. Calls `start` for those whose turn it is.
  template <class Start>
  void leave(FlowId flow, Start start) {
    const Way& way = ways_[flow];
    if (FlowId next = way.queues_at_sender ? senders_.leave(way.from, flow) : absent; next != absent)
      start(next);
    if (FlowId next = pairs_.leave(pair_of(way), flow); next != absent && pass_sender(next)) start(next);
  }

  // How long a message sent `now` waits for its destination, which needs `seconds` to accept its first one.
  // A rank that has sent one needs no time.
  double wait_to_connect(const engine::Post& post, double seconds, double now) {
    connected_at_[post.source] = now;
    return std::max(connected_at_.try_emplace(post.destination, now + seconds).first->second - now, 0.0);
  }

 private:
  struct Mix {
    size_t operator()(uint64_t pair) const { return pair * 0x9e3779b97f4a7c15 >> 32; }
  };

  struct Queues {
    tsl::robin_map<uint64_t, FlowId, Mix> last;
    std::vector<FlowId> next;

    bool enter(uint64_t queue, FlowId flow) {
      if (flow >= next.size()) next.resize(flow + 1);
      next[flow] = absent;
      auto [entry, idle] = last.try_emplace(queue, flow);
      if (!idle) next[std::exchange(entry.value(), flow)] = flow;
      return idle;
    }

    FlowId leave(uint64_t queue, FlowId flow) {
      if (next[flow] == absent) last.erase(queue);
      return next[flow];
    }
  };

  static uint64_t pair_of(const Way& way) {
    return static_cast<uint64_t>(way.from) << 32 | static_cast<uint32_t>(way.to);
  }

  bool pass_sender(FlowId flow) {
    return !ways_[flow].queues_at_sender || senders_.enter(ways_[flow].from, flow);
  }

  Queues pairs_;
  Queues senders_;
  std::vector<Way> ways_;
  tsl::robin_map<Rank, double> connected_at_;
};

}  // namespace ti::flow
