// Open MPI 4.1 with its defaults: the ob1 protocols over TCP and shared memory, the `tuned` and `basic`
// collectives, and `libnbc` for the nonblocking ones. Open MPI 5 puts `han` in front of those.
#include <bit>
#include <span>

#include "replay/collectives/levels.h"
#include "replay/collectives/profile.h"
#include "replay/collectives/profiles/openmpi_rules.h"

namespace ti {
namespace {

using namespace collectives;
using namespace collectives::openmpi;

EagerLimits eager_limits(Transport transport, bool within_host) {
  // A blocking send has UCX_RNDV_SEND_NBR_THRESH, and the others UCX's own choice.
  if (transport == Transport::ucx) return {256 * KiB - 1, ucx_eager_limit};
  // btl_tcp_eager_limit and btl_vader_eager_limit include a header.
  constexpr int64_t header = 56;
  return {(within_host ? 4 : 64) * KiB - header};
}

Algorithm look_up(std::span<const Rule> rules, const Call& call, int64_t bytes) {
  Algorithm found = nullptr;
  for (const Rule& rule : rules)
    if (rule.ranks <= call.size && rule.bytes <= bytes) found = rule.algorithm;
  return found;
}

template <Algorithm algorithm>
void swapped(const Call& call, Schedule& schedule) {
  with_root_swapped(algorithm, call, schedule);
}

template <Algorithm collect, Algorithm spread>
void through_rank_0(const Call& call, Schedule& schedule) {
  collect(call, schedule);
  Call shares = call;
  if (call.kind != Collective::allreduce) shares.send = call.recv;
  spread(shares, schedule);
}

Algorithm choose_nonblocking(const Call& call) {
  using enum Collective;
  bool sends_empty_messages = call.kind >= exscan && call.kind <= alltoall;
  if (moves_nothing(call) && !sends_empty_messages) return nothing;
  bool large = call.bytes() >= 64 * KiB;
  bool splits = call.count >= static_cast<int64_t>(std::bit_floor<uint32_t>(call.size));
  switch (call.kind) {
    case barrier: return barrier_dissemination;
    case bcast: return call.size <= 4 ? bcast_linear : swapped<bcast_doubling>;
    case reduce:
      if (call.size == 2 && large) return reduce_pipeline;
      return call.size > 2 && splits ? reduce_rabenseifner : swapped<reduce_binomial>;
    case allreduce:
      if (call.size < 4 || !large || call.in_place) return through_rank_0<reduce_binomial, bcast_doubling>;
      return splits ? allreduce_rabenseifner : allreduce_ring;
    case scan:
    case exscan: return scan_chain;
    case gather:
    case gatherv: return gather_linear;
    case scatter:
    case scatterv: return scatter_linear;
    case allgather:
    case allgatherv: return allgather_linear;
    case alltoall: return alltoallv_linear;
    case reduce_scatter:
    case reduce_scatter_block: return through_rank_0<reduce_binomial, scatter_linear>;
    case split: return split_by_allgather;
    case duplicate: return agree_on_context;
    default: return alltoallv_sparse;
  }
}

Algorithm choose(const Call& call) {
  using enum Collective;
  if (call.nonblocking) return choose_nonblocking(call);
  if (moves_nothing(call)) return nothing;
  switch (call.kind) {
    case barrier: return look_up(barrier_rules, call, 0);
    case bcast: return look_up(bcast_rules, call, call.bytes());
    case reduce: return look_up(reduce_rules, call, call.bytes());
    case allreduce: return look_up(allreduce_rules, call, call.bytes());
    case scan:
    case exscan: return scan_chain;
    case gather: return look_up(gather_rules, call, call.bytes());
    case gatherv: return gatherv_in_turn;
    case scatter: return look_up(scatter_rules, call, call.bytes());
    case scatterv: return scatterv_in_turn;
    case allgather: return look_up(allgather_rules, call, call.bytes());
    case allgatherv: return look_up(allgatherv_rules, call, call.recv.bytes(0, call.size) / call.size);
    case alltoall: return call.in_place ? alltoall_pairwise : look_up(alltoall_rules, call, call.bytes());
    case alltoallv: return look_up(alltoallv_rules, call, 0);
    case reduce_scatter: return look_up(reduce_scatter_rules, call, call.bytes());
    case reduce_scatter_block: return look_up(reduce_scatter_block_rules, call, call.recv.bytes(0));
    case split: return split_by_allgather;
    case duplicate: return agree_on_context;
    default: return alltoallv_sparse;
  }
}

Algorithm choose_with_han(const Call& call) {
  using enum Collective;
  if (call.levels == nullptr || !call.levels->is_even() || call.nonblocking || moves_nothing(call))
    return choose(call);
  switch (call.kind) {
    case barrier: return barrier_on_each_level;
    case bcast: return bcast_segmented;
    case reduce: return reduce_segmented;
    case allreduce: return allreduce_segmented;
    case gather: return gather_leaders;
    case scatter: return scatter_leaders;
    case allgather: return allgather_leaders;
    default: return choose(call);
  }
}

}  // namespace

const Profile openmpi5_profile{"openmpi5", real_library_defaults, eager_limits, choose_with_han};
const Profile openmpi_profile{"openmpi", real_library_defaults, eager_limits, choose};

}  // namespace ti
