// MPICH 4: the algorithms of Thakur, Rabenseifner and Gropp, switched where its default tuning files say.
// Those of its ch4 device come first, and put some collectives on two levels.
#include <bit>

#include "replay/collectives/algorithms.h"
#include "replay/collectives/levels.h"
#include "replay/collectives/profile.h"

namespace ti {
namespace {

using namespace collectives;

constexpr Rank bcast_min_procs = 8;
constexpr int64_t bcast_short_msg_size = 12288;
constexpr int64_t bcast_long_msg_size = 524288;
constexpr int64_t reduce_short_msg_size = 2048;
constexpr int64_t allreduce_short_msg_size = 8;
constexpr int64_t allgather_short_msg_size = 81920;
constexpr int64_t allgather_long_msg_size = 524288;
constexpr int64_t alltoall_short_msg_size = 256;
constexpr int64_t ialltoall_short_msg_size = 2048;
constexpr int64_t alltoall_medium_msg_size = 32768;
constexpr int64_t reduce_scatter_commutative_long_msg_size = 524288;

// The limits are UCX's, as observed over TCP and shared memory.
EagerLimits eager_limits(Transport transport, bool within_host) {
  return {transport == Transport::tcp && !within_host ? 20552 : ucx_eager_limit};
}

bool is_power_of_two(const Call& call) { return std::has_single_bit<uint32_t>(call.size); }

bool is_worth_halving(const Call& call) {
  bool is_allreduce = call.kind == Collective::allreduce && !call.nonblocking;
  return call.bytes() > (is_allreduce ? allreduce_short_msg_size : reduce_short_msg_size) &&
         !call.user_operation && call.count >= static_cast<int64_t>(std::bit_floor<uint32_t>(call.size));
}

Algorithm choose_bcast(const Call& call) {
  // Only the blocking call's limits include their own size.
  auto is_within = [&](int64_t limit) {
    return call.nonblocking ? call.bytes() < limit : call.bytes() <= limit;
  };
  if (is_within(bcast_short_msg_size) || call.size < bcast_min_procs) return bcast_binomial;
  return is_within(bcast_long_msg_size) && is_power_of_two(call) ? bcast_scatter_doubling
                                                                 : bcast_scatter_ring;
}

// Null if the call ignores the nodes.
Algorithm choose_two_levels(const Call& call) {
  using enum Collective;
  switch (call.kind) {
    case barrier: return call.nonblocking ? nullptr : barrier_leaders;
    case bcast:
      if (call.nonblocking || call.size < bcast_min_procs || call.bytes() < bcast_short_msg_size)
        return bcast_leaders;
      return is_power_of_two(call) && call.bytes() < bcast_long_msg_size ? bcast_own_node_first : nullptr;
    case reduce:
      return call.nonblocking || call.bytes() <= reduce_short_msg_size ? reduce_own_node_last
                                                                       : reduce_leaders;
    case allreduce: return call.nonblocking ? nullptr : allreduce_leaders;
    case scan: return call.levels->is_in_blocks() ? scan_leaders : nullptr;
    default: return nullptr;
  }
}

Algorithm choose_allgather(const Call& call) {
  int64_t total = call.recv.bytes(0, call.size);
  if (total < allgather_long_msg_size && is_power_of_two(call)) return allgather_recursive_doubling;
  return total < allgather_short_msg_size ? allgather_bruck : allgather_ring;
}

Algorithm choose_alltoall(const Call& call) {
  if (call.in_place || call.bytes() > alltoall_medium_msg_size) return alltoall_exchange;
  int64_t short_size = call.nonblocking ? ialltoall_short_msg_size : alltoall_short_msg_size;
  return call.bytes() <= short_size && call.size >= 8 ? alltoall_bruck : alltoall_batched;
}

Algorithm choose_one_level(const Call& call) {
  using enum Collective;
  switch (call.kind) {
    case barrier: return barrier_dissemination;
    case bcast: return choose_bcast(call);
    case reduce: return is_worth_halving(call) ? reduce_halving : reduce_binomial;
    case allreduce: return is_worth_halving(call) ? allreduce_halving : allreduce_recursive_doubling;
    case scan:
    case exscan: return scan_recursive_doubling;
    case gather: return gather_binomial;
    case gatherv: return gatherv_sparse;
    case scatter: return scatter_binomial;
    case scatterv: return scatterv_sparse;
    case allgather:
    case allgatherv: return choose_allgather(call);
    case alltoall: return choose_alltoall(call);
    case reduce_scatter:
    case reduce_scatter_block:
      return call.bytes() < reduce_scatter_commutative_long_msg_size ? reduce_scatter_recursive_halving
                                                                     : reduce_scatter_pairwise;
    case split: return split_by_allgather;
    case duplicate: return agree_on_context;
    default: return alltoall_batched;
  }
}

Algorithm choose(const Call& call) {
  if (moves_nothing(call)) return nothing;
  Algorithm algorithm = call.levels != nullptr ? choose_two_levels(call) : nullptr;
  return algorithm != nullptr ? algorithm : choose_one_level(call);
}

// HPE Cray MPICH 8.1 is closed. docs/profiles.md says what its differences rest on.
Algorithm choose_as_cray(const Call& call) {
  constexpr int64_t shared_memory_cell = 256;
  constexpr int64_t short_reduction = 2048;
  constexpr int64_t short_alltoall = 512;
  if (call.nonblocking || moves_nothing(call)) return choose(call);
  if (call.kind == Collective::allreduce && call.bytes() > shared_memory_cell)
    return call.bytes() > short_reduction && is_worth_halving(call) ? allreduce_halving
                                                                    : allreduce_recursive_doubling;
  if (call.kind == Collective::alltoall && !call.in_place && call.size >= 8 && call.bytes() <= short_alltoall)
    return alltoall_bruck;
  return choose(call);
}

}  // namespace

const Profile cray_mpich_profile{"cray-mpich", real_library_defaults, eager_limits, choose_as_cray};
const Profile mpich_profile{"mpich", real_library_defaults, eager_limits, choose};

}  // namespace ti
