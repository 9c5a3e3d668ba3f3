// Keeps the messages from one rank to another in single file, as a real connection does. The first of several
// then arrives early, not all of them at the end, which is what lets a pipeline overlap.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <vector>

#include "replay/flow/sharing.h"
#include "trace/definitions.h"

namespace ti::flow {

struct Way {
  Rank from;
  Rank to;
};

inline uint64_t pair_of(Way way) {
  return static_cast<uint64_t>(way.from) << 32 | static_cast<uint32_t>(way.to);
}

struct Mix {
  size_t operator()(uint64_t key) const { return key * 0x9e3779b97f4a7c15 >> 32; }
};

class Connections {
 public:
  // For a flow whose latency is over. False if it has to wait its turn.
  bool enter(Way way, FlowId flow) {
    if (flow >= next_.size()) next_.resize(flow + 1);
    next_[flow] = absent;
    auto [last, idle] = last_of_pair_.try_emplace(pair_of(way), flow);
    if (!idle) next_[std::exchange(last.value(), flow)] = flow;
    return idle;
  }

  // For a flow that has ended. Returns the one whose turn it is, or `absent`.
  FlowId leave(Way way, FlowId flow) {
    if (next_[flow] == absent) last_of_pair_.erase(pair_of(way));
    return next_[flow];
  }

  // How long a message sent `now` waits for its destination, which needs `seconds` to accept its first one.
  // A rank that has sent one needs no time.
  double wait_to_connect(Way way, double seconds, double now) {
    connected_at_[way.from] = now;
    return std::max(connected_at_.try_emplace(way.to, now + seconds).first->second - now, 0.0);
  }

  // How long a flow that needs `seconds` of the wire waits for all that its sender has queued. A busy
  // receiver holds up no later flow, since a switch buffers what it cannot yet pass on.
  double wait_at_sender(Rank sender, double seconds, double now) {
    double& empty_at = queue_empty_at_[sender];
    double wait = std::max(empty_at - now, 0.0);
    empty_at = now + wait + seconds;
    return wait;
  }

  // How long a message waits for the gap after its sender's last. One that needs less of the wire than `gap`
  // leaves such a gap itself.
  double wait_for_gap(Rank sender, double seconds, double gap, double now) {
    if (static_cast<size_t>(sender) >= gap_ends_.size()) gap_ends_.resize(sender + 1);
    double wait = std::max(gap_ends_[sender] - now, 0.0);
    if (seconds < gap) gap_ends_[sender] = now + wait + gap;
    return wait;
  }

 private:
  tsl::robin_map<uint64_t, FlowId, Mix> last_of_pair_;
  std::vector<FlowId> next_;
  std::vector<double> gap_ends_;
  tsl::robin_map<Rank, double> connected_at_;
  tsl::robin_map<Rank, double> queue_empty_at_;
};

}  // namespace ti::flow
