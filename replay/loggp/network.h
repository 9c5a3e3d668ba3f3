// Moves bytes by LogGP's formula. Nothing inside the network is shared; a sender's and a receiver's ports
// each take one message at a time, with a gap after it. It knows nothing of MPI.
#pragma once

#include <algorithm>
#include <vector>

#include "replay/scenario.h"
#include "support/inline.h"

namespace ti::loggp {

struct Port {
  double send_free = 0;  // When it can next send.
  // The latest stretch in which it receives without a break.
  double receive_from = 0;
  double receive_until = 0;
};

class Network {
 public:
  struct Route {
    double latency = 0;           // L
    double seconds_per_byte = 0;  // G
    // What a message takes of what all ranks of its host share: the cards, or else the memory.
    double shared_seconds_per_byte = 0;
    double least_shared_seconds = 0;
  };

  explicit Network(const Scenario& scenario)
      : scenario_(scenario),
        host_of_rank_(scenario.host_of_rank->data()),
        gap_(scenario.options.loggp.gap.value_or(0)),
        is_uniform_(!scenario.platform->uniform_route().empty()) {
    if (is_uniform_) uniform_ = measure(0, 1);
  }

  TI_INLINE const Route& route(Rank from, Rank to) {
    HostId source = host_of_rank_[from];
    HostId destination = host_of_rank_[to];
    return is_uniform_ && source != destination ? uniform_ : measure(source, destination);
  }

  // When a message that is handed over at `time`, and needs the port for `wire`, has left it. The next
  // begins no sooner than `least_gap` after this one.
  double send(Port& port, double time, double wire, double least_gap) const {
    double sent = std::max(time, port.send_free) + wire;
    port.send_free = sent + std::max(gap_, least_gap - wire);
    return sent;
  }

  // When a message that could have arrived by `time` has passed the port.
  double receive(Port& port, double time, double wire) const {
    if (time <= port.receive_from) return time;
    double earliest = port.receive_until + wire;
    if (time > earliest) port.receive_from = time - wire;
    time = std::max(time, earliest);
    port.receive_until = time + gap_;
    return time;
  }

 private:
  // A message asks twice, so the latest answer is kept.
  [[gnu::noinline]] const Route& measure(HostId source, HostId destination) {
    if (std::exchange(measured_, {source, destination}) == std::pair(source, destination)) return latest_;
    links_.clear();
    scenario_.platform->route(source, destination, links_);
    const Link* links = scenario_.platform->links().data();
    Route route;
    for (LinkId link : links_) {
      route.latency += links[link].latency;
      route.seconds_per_byte = std::max(route.seconds_per_byte, 1 / links[link].bandwidth);
      if (!links[link].fatpipe)
        route.shared_seconds_per_byte = std::max(route.shared_seconds_per_byte, 1 / links[link].bandwidth);
    }
    const LogGpOverrides& flags = scenario_.options.loggp;
    double cards = source != destination ? scenario_.settings.cards : 1;
    double per_byte = flags.gap_per_byte.value_or(route.seconds_per_byte * cards);
    double shared_per_byte =
        source != destination ? per_byte / cards : std::min(route.shared_seconds_per_byte, per_byte);
    return latest_ = {flags.latency.value_or(route.latency) * scenario_.latency_scale,
                      per_byte / scenario_.bandwidth_scale, shared_per_byte / scenario_.bandwidth_scale,
                      source != destination ? scenario_.settings.message_gap : 0};
  }

  const Scenario& scenario_;
  const HostId* host_of_rank_;
  double gap_;
  bool is_uniform_;  // All routes between hosts are alike.
  Route uniform_;
  std::pair<HostId, HostId> measured_ = {-1, -1};
  Route latest_;
  std::vector<LinkId> links_;
};

}  // namespace ti::loggp
