// The constants of the network models, under the names that --cfg and <config> give them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "semantics/schedule.h"

namespace ti {

// A factor that depends on a message's size.
struct SizeFactors {
  struct Step {
    double above = 0;
    double factor = 1;
  };
  std::vector<Step> steps;  // By rising threshold.

  double at(double size) const {
    for (size_t i = steps.size(); i-- > 0;)
      if (steps[i].above < size) return steps[i].factor;
    return 1;
  }
};

// Seconds that a rank spends on a message, linear in its size within each range.
struct SizeCosts {
  struct Step {
    double above = 0;
    double fixed = 0;
    double per_byte = 0;
  };
  std::vector<Step> steps;  // By rising threshold; the first also covers all below it.

  double at(double size) const {
    if (steps.empty()) return 0;
    size_t i = steps.size() - 1;
    while (i > 0 && steps[i].above >= size) --i;
    return steps[i].fixed + steps[i].per_byte * size;
  }
};

// Who must be inside MPI for a rendezvous to move.
enum class Driver : uint8_t {
  offloaded,   // Nobody: a card or a thread does it, and runs nonblocking collectives too.
  receiver,    // It fetches the data, as by RDMA.
  both_ranks,  // The receiver answers, and the sender then writes, as to a socket.
};
inline constexpr std::string_view driver_names[] = {"offloaded", "receiver", "both-ranks"};

// To copy a byte, a core reads it, reads the line that it goes to, and writes that. To reduce one is alike.
inline constexpr double accesses_for_a_byte = 3;

// How messages travel between two ranks.
struct Protocol {
  SizeFactors latency_factor;    // smpi/lat-factor, by size with the envelope
  SizeFactors bandwidth_factor;  // smpi/bw-factor, by size with the envelope
  int64_t envelope = 16;         // Bytes added to each message.
  // A smaller send is complete once posted: smpi/send-is-detached-thresh.
  int64_t detached_below = 65536;
  // A smaller message leaves without waiting for its receive: smpi/async-small-thresh.
  int64_t eager_below = 0;
  int64_t isend_eager_below = INT64_MAX;  // A lower limit on both, for sends that do not block.
  // A larger one finds its receive by a request and an answer. In SimGrid it knows at once.
  bool handshake = false;
  Driver driver = Driver::offloaded;
  double send_gap = 0;       // The least time from one of a rank's eager messages to its next.
  SizeCosts send_overhead;   // smpi/os
  SizeCosts isend_overhead;  // smpi/ois
  SizeCosts recv_overhead;   // smpi/or
  double send_tail = 0;      // Seconds that an eager send goes on after its message has left.
  double connect_time = 0;   // From the first message to a rank until it can take any.
  // The bytes that a link which has been idle lets through at once, as a token bucket does.
  double burst = 0;
  // If not 0, messages go through a byte stream that takes this much from a sender at once, as TCP does.
  double send_buffer = 0;
  double receive_window = 0;  // If not 0, what a new stream carries before its receiver has to read.
  // A rank's eager messages and streams leave in single file, even to different ranks.
  bool one_queue = false;
  double send_load = 0;  // The share of its core that a rank loses while its messages are on the wire.

  // Up to `limit` bytes a message is sent eagerly, and above by rendezvous.
  void set_eager_limit(int64_t limit) {
    eager_below = detached_below = limit + 1;
    isend_eager_below = INT64_MAX;
  }
};

// A host's own overheads, which replace the protocol's.
struct HostOverheads {
  std::optional<SizeCosts> send;
  std::optional<SizeCosts> isend;
  std::optional<SizeCosts> recv;
};

struct Settings {
  Protocol network;
  std::optional<Protocol> within_host;        // If it differs from `network`.
  std::vector<HostOverheads> host_overheads;  // Indexed by Host::properties; may be empty.
  std::optional<double> fixed_overhead;       // Of every send and receive, in place of all those.

  double weight_s = 8775;       // network/weight-S
  double tcp_gamma = 4194304;   // network/TCP-gamma
  double cross_traffic = 0.05;  // A flow's load on its way back; 0 with network/crosstraffic off.
  double precision = 1e-9;      // surf/precision
  // In dense traffic, how long an ended flow's bandwidth may stay unused, as a share of its time: sharing.h.
  double idle_share = 0;

  // Messages from one rank to another move one after the other, as on a connection, not side by side.
  bool ordered_messages = false;
  bool receives_first = false;  // A sendrecv posts its receive before its send. SimGrid's does not.
  int32_t shared_cores = 0;     // If not 0, all hosts are parts of one machine with this many cores.
  // Where ranks outnumber cores, one that waits spins through its share of them.
  bool waiting_holds_core = false;
  bool ranks_keep_cores = false;  // There, each stays on one core, if they divide evenly.
  // There, overheads are this many times as long and take turns on the cores. If 0, they need no core.
  double crowded_overhead = 0;
  double crowded_efficiency = 1;  // The part of a core that ranks get while they compete for it.

  // The ranks of a host share its memory and its cards, and talk through the first: node/links.h.
  bool models_nodes = false;
  std::optional<double> memory_bandwidth;   // Of a host, as STREAM measures it.
  double memory_bandwidth_of_core = 2.3e9;  // In place of that. Servers have long had about this much.
  int64_t cache_bytes = 1 << 20;            // A rank's buffer up to this size mostly stays in the caches.
  double cards = 1;                         // That make up a host's link. A message takes one.
  double message_gap = 0;                   // The least time that a message takes of that link.

  double test_seconds = 1e-4;         // smpi/test
  double iprobe_seconds = 1e-4;       // smpi/iprobe
  bool grow_injected_times = true;    // smpi/grow-injected-times
  bool simulate_computation = true;   // smpi/simulate-computation
  double init_seconds = 0;            // smpi/init
  bool finalization_barrier = false;  // smpi/finalization-barrier

  double reduce_seconds_per_byte = 0;  // Of a reduction operation inside a collective.
  double copy_seconds_per_byte = 0;    // Of a collective's own copies.
  double jitter = 0;                   // The standard deviation of a compute's time, as a share of it.
  std::optional<double> work_rate;     // Counted operations a second on one core.
  bool calibrated = false;             // The platform was measured by `ti calibrate`.
  bool published = false;              // It did so from the saved output of other benchmarks.

  bool any_host_has_overheads() const {
    return std::ranges::any_of(host_overheads,
                               [](const HostOverheads& own) { return own.send || own.isend || own.recv; });
  }

  // How long a sleep of `seconds` lasts.
  double sleep(double seconds) const { return seconds <= 0 ? 0 : std::max(seconds, precision); }

  // For a Step::Op::reduce, copy or pack.
  double seconds_to(Step::Op op, int64_t bytes) const {
    return static_cast<double>(bytes) *
           (op == Step::Op::reduce ? reduce_seconds_per_byte : copy_seconds_per_byte);
  }
};

}  // namespace ti
