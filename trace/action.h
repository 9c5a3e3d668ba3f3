#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trace/definitions.h"
#include "trace/vocabulary.h"

namespace ti {

// What a rank sends or receives.
struct Side {
  Rank peer = proc_null;  // Relative to the communicator.
  int32_t tag = 0;
  int64_t count = 0;  // On a receive, unknown_size means: poll for the message, then take its size.
  const Datatype* type = &byte_type;

  int64_t bytes() const { return count * type->size; }
  bool operator==(const Side&) const = default;
};

// How SimGrid's text names a request, in world ranks.
struct RequestKey {
  Rank source = 0;
  Rank destination = 0;
  int32_t tag = 0;
  bool operator==(const RequestKey&) const = default;
};

// The parts of an action that vary in length.
struct Lists {
  std::vector<int64_t> send_counts;  // In elements of send.type, one for each peer.
  std::vector<int64_t> recv_counts;  // In elements of recv.type.
  std::vector<Rank> destinations;
  std::vector<Rank> sources;
  std::vector<int32_t> requests;
  std::vector<RequestKey> keys;
  std::vector<int64_t> extents;  // Of a Cartesian communicator,
  std::vector<int64_t> periods;  // and 1 for each dimension that is periodic.

  bool operator==(const Lists&) const = default;
};

// One step of one rank. Kind says which fields count; the others keep their defaults.
struct Action {
  Kind kind = Kind::init;
  SendMode mode = SendMode::standard;
  Collective collective = Collective::barrier;
  Reduction reduction = Reduction::none;
  Rma rma = Rma::put;
  Epoch epoch = Epoch::fence;
  Object object = Object::communicator;
  uint16_t flags = 0;
  // Small, and used again once its request has ended.
  int32_t request = no_request;
  Rank root = 0;
  int32_t level = 0;                   // MPI_Pcontrol's.
  int32_t object_number = no_request;  // Among the rank's live objects of that kind.
  Side send;
  Side recv;
  int64_t received = unknown_size;  // The bytes that arrived, where known.
  int64_t polls = 0;
  double seconds = 0;    // Off the processor.
  double amount = 0;     // Of compute, in TraceInfo::compute_unit.
  uint64_t work = 0;     // Operations that the compiler counted.
  double uncounted = 0;  // The nanoseconds of `amount` that `work` does not cover.
  uint64_t line = 0;     // In a text file; elsewhere 0.

  const Communicator* comm = nullptr;  // Null only for kinds that have no peer and no group.
  const Site* site = nullptr;          // Null if unknown. For compute, where most of its counted work is.
  const std::string* label = nullptr;  // Unless Kind says otherwise, a fault that MPI did not notice.
  const Lists* lists = nullptr;        // Valid until the reader's next action, of any rank.

  bool has(uint16_t bits) const { return (flags & bits) != 0; }
};

inline bool is_call(Kind kind) { return kind != Kind::compute && kind != Kind::sleep; }
inline bool is_call(const Action& action) { return is_call(action.kind); }

// How many MPI calls it stands for.
inline int64_t calls_in(const Action& call) {
  return call.has(flag::continued) ? 0 : call.kind == Kind::poll ? call.polls : 1;
}

// Whether a collective has a count for each peer in Lists, and not one for all in its Side.
inline bool lists_send_counts(Collective kind, bool is_root) {
  using enum Collective;
  return kind == alltoallv || kind == alltoallw || (kind == scatterv && is_root);
}
inline bool lists_recv_counts(Collective kind, bool is_root) {
  using enum Collective;
  return kind == alltoallv || kind == alltoallw || kind == allgatherv || kind == reduce_scatter ||
         (kind == gatherv && is_root);
}

// The MPI function: the site's, or else the usual one for the action. "compute" and "sleep" for those.
// The text lives as long as the trace.
std::string_view call_name(const Action& action);

// "MPI_Recv from rank 2, tag 7", with peers as world ranks. `rank` is the one that does it.
std::string describe(const Action& action, Rank rank);

}  // namespace ti
