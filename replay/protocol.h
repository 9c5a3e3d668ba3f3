// How a message gets from a send to its receive, whichever model moves its bytes: which side waits for which,
// how often the network is crossed, and what the two ranks' processors pay.
#pragma once

#include <algorithm>

#include "replay/engine/size_cache.h"
#include "replay/scenario.h"

namespace ti {

enum class Delivery : uint8_t {
  eager,       // The send is complete once posted, and the message leaves at once.
  buffered,    // The send is complete once posted, but the message waits for its receive.
  rendezvous,  // The message waits for its receive, and the send for the message to arrive.
  streamed,    // The message leaves at once, and the send is complete when all of it is in a stream's buffer.
};

// What a byte stream carries without the help of its ranks.
inline double bytes_that_go_alone(const Protocol& protocol) {
  return protocol.receive_window > 0 ? std::min(protocol.receive_window, protocol.send_buffer)
                                     : protocol.send_buffer;
}

inline Delivery delivery_of(const Protocol& protocol, int64_t bytes, SendMode mode, bool blocking) {
  if (bytes >= protocol.isend_eager_below && !blocking)
    return mode == SendMode::buffered ? Delivery::buffered : Delivery::rendezvous;
  bool returns =
      mode == SendMode::buffered || (bytes < protocol.detached_below && mode != SendMode::synchronous);
  if (!returns) return Delivery::rendezvous;
  if (bytes >= protocol.eager_below) return Delivery::buffered;
  bool streams = protocol.send_buffer > 0 && mode != SendMode::buffered &&
                 static_cast<double>(bytes) > bytes_that_go_alone(protocol);
  return streams ? Delivery::streamed : Delivery::eager;
}

// Whether a message that waits for its receive learns of it by a request and an answer.
inline bool has_handshake(const Protocol& protocol, int64_t bytes) {
  return (protocol.handshake || protocol.send_buffer > 0) &&
         bytes >= std::min(protocol.eager_below, protocol.isend_eager_below);
}

// The latencies of one message.
struct Crossings {
  double signal = 0;  // Of the request, and again of the answer. 0 without a handshake.
  double data = 0;
  double eager = 0;  // Of the same data, if it is sent eagerly.
};

// When a message's transfer begins, and how long it then takes besides its time on the wire.
struct Start {
  double ready = 0;
  double latency = 0;
};

// For a message that waits for its receive. The request is on its way while the receiver is late.
inline Start start_of(const Crossings& crossings, double sent, double received) {
  if (received > sent + crossings.signal) return {received, crossings.signal + crossings.data};
  return {sent, 2 * crossings.signal + crossings.data};
}

// The protocols and overheads of one scenario. For one thread.
class Protocols {
 public:
  // What follows from a message's size.
  struct Size {
    const Protocol* protocol = nullptr;
    // Multiples of the route's latency.
    double signal_factor = 0;
    double data_factor = 1;
    double eager_factor = 1;
    bool handshake = false;
    // The bytes that the links carry for it: all of them, and as LogGP counts, those of its data after the
    // first.
    double amount = 0;
    double after_first = 0;
  };

  explicit Protocols(const Scenario& scenario);

  HostId host_of(Rank rank) const { return host_of_rank_[rank]; }
  bool within_host(Rank a, Rank b) const { return settings_.within_host && host_of(a) == host_of(b); }
  const Protocol& protocol(bool within_host) const {
    return within_host ? *settings_.within_host : settings_.network;
  }
  const Protocol& between(Rank a, Rank b) const { return protocol(within_host(a, b)); }

  TI_INLINE const Size& size(const Protocol& protocol, int64_t bytes) {
    return sizes_.find(protocol, bytes, look_up);
  }

  Crossings crossings(const Size& size, double route_latency) const {
    return {size.handshake ? route_latency * size.signal_factor + added_latency_ : 0,
            route_latency * size.data_factor + added_latency_,
            route_latency * size.eager_factor + added_latency_};
  }
  // Of what has no data: word of a message to a probe, or the request of a get.
  double envelope_latency(const Protocol& protocol, double route_latency) const {
    return route_latency * protocol.latency_factor.at(static_cast<double>(protocol.envelope)) +
           added_latency_;
  }

  bool has_overheads() const { return has_overheads_; }

  double send_overhead(Rank rank, const Protocol& protocol, int64_t bytes, bool blocking,
                       bool detached) const {
    if (settings_.fixed_overhead) return *settings_.fixed_overhead;
    if (!blocking) return overhead(rank, &HostOverheads::isend, protocol.isend_overhead, bytes);
    return detached ? overhead(rank, &HostOverheads::send, protocol.send_overhead, bytes) : 0;
  }

  double send_tail(const Protocol& protocol) const {
    return settings_.fixed_overhead ? 0 : protocol.send_tail;
  }

  double recv_overhead(Rank rank, const Protocol& protocol, int64_t bytes, bool detached) const {
    if (settings_.fixed_overhead) return *settings_.fixed_overhead;
    return detached ? overhead(rank, &HostOverheads::recv, protocol.recv_overhead, bytes) : 0;
  }

 private:
  static Size look_up(const Protocol& protocol, int64_t bytes);

  double overhead(Rank rank, std::optional<SizeCosts> HostOverheads::* kind, const SizeCosts& usual,
                  int64_t bytes) const {
    uint32_t index = hosts_[host_of(rank)].properties;
    bool own = index < settings_.host_overheads.size() && settings_.host_overheads[index].*kind;
    return settings_.sleep(
        (own ? *(settings_.host_overheads[index].*kind) : usual).at(static_cast<double>(bytes)));
  }

  const Settings& settings_;
  const Host* hosts_;
  const HostId* host_of_rank_;
  double added_latency_;
  bool has_overheads_;
  engine::SizeCache<Size> sizes_;
};

}  // namespace ti
