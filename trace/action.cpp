#include "trace/action.h"

#include <fmt/core.h>

namespace ti {
namespace {

// Blocking and non-blocking.
using NamePair = std::string_view[2];

constexpr NamePair send_names[] = {{"MPI_Send", "MPI_Isend"},
                                   {"MPI_Ssend", "MPI_Issend"},
                                   {"MPI_Bsend", "MPI_Ibsend"},
                                   {"MPI_Rsend", "MPI_Irsend"}};

constexpr NamePair collective_names[] = {{"MPI_Barrier", "MPI_Ibarrier"},
                                         {"MPI_Bcast", "MPI_Ibcast"},
                                         {"MPI_Reduce", "MPI_Ireduce"},
                                         {"MPI_Allreduce", "MPI_Iallreduce"},
                                         {"MPI_Scan", "MPI_Iscan"},
                                         {"MPI_Exscan", "MPI_Iexscan"},
                                         {"MPI_Gather", "MPI_Igather"},
                                         {"MPI_Gatherv", "MPI_Igatherv"},
                                         {"MPI_Scatter", "MPI_Iscatter"},
                                         {"MPI_Scatterv", "MPI_Iscatterv"},
                                         {"MPI_Allgather", "MPI_Iallgather"},
                                         {"MPI_Allgatherv", "MPI_Iallgatherv"},
                                         {"MPI_Alltoall", "MPI_Ialltoall"},
                                         {"MPI_Alltoallv", "MPI_Ialltoallv"},
                                         {"MPI_Alltoallw", "MPI_Ialltoallw"},
                                         {"MPI_Reduce_scatter", "MPI_Ireduce_scatter"},
                                         {"MPI_Reduce_scatter_block", "MPI_Ireduce_scatter_block"},
                                         {"MPI_Neighbor_alltoallv", "MPI_Ineighbor_alltoallv"},
                                         {"MPI_Comm_split", "MPI_Comm_split"},
                                         {"MPI_Comm_dup", "MPI_Comm_idup"}};

constexpr NamePair rma_names[] = {{"MPI_Put", "MPI_Rput"},
                                  {"MPI_Get", "MPI_Rget"},
                                  {"MPI_Accumulate", "MPI_Raccumulate"},
                                  {"MPI_Get_accumulate", "MPI_Rget_accumulate"}};

constexpr std::string_view epoch_names[] = {
    "MPI_Win_fence", "MPI_Win_post", "MPI_Win_start",  "MPI_Win_complete", "MPI_Win_wait",
    "MPI_Win_lock",  "MPI_Win_lock", "MPI_Win_unlock", "MPI_Win_flush",    "MPI_Win_flush_local"};

std::string describe_peer(const Action& action, Rank rank, Rank peer) {
  if (peer == any_source) return "any rank";
  if (peer < 0) return "no rank";
  return fmt::format("rank {}", action.comm != nullptr ? action.comm->world_peer(rank, peer) : peer);
}

std::string describe_side(const Action& action, Rank rank, const Side& side) {
  return fmt::format("{}, {}", describe_peer(action, rank, side.peer),
                     side.tag == any_tag ? "any tag" : fmt::format("tag {}", side.tag));
}

bool has_root(Collective collective) {
  using enum Collective;
  return collective == bcast || collective == reduce || collective == gather || collective == gatherv ||
         collective == scatter || collective == scatterv;
}

}  // namespace

std::string_view call_name(const Action& action) {
  if (action.kind == Kind::compute) return "compute";
  if (action.kind == Kind::sleep) return "sleep";
  if (action.site != nullptr && !action.site->call.empty()) return action.site->call;
  size_t form = action.has(flag::nonblocking) ? 1 : 0;
  switch (action.kind) {
    case Kind::init: return "MPI_Init";
    case Kind::finalize: return "MPI_Finalize";
    case Kind::send: return send_names[static_cast<size_t>(action.mode)][form];
    case Kind::recv: return form != 0 ? "MPI_Irecv" : "MPI_Recv";
    case Kind::sendrecv: return "MPI_Sendrecv";
    case Kind::probe: return "MPI_Probe";
    case Kind::wait: return action.lists != nullptr ? "MPI_Waitall" : "MPI_Wait";
    case Kind::wait_key: return "MPI_Wait";
    case Kind::wait_all: return "MPI_Waitall";
    case Kind::poll:
    case Kind::test_key: return "MPI_Test";
    case Kind::release: return "MPI_Request_free";
    case Kind::collective: return collective_names[static_cast<size_t>(action.collective)][form];
    case Kind::rma: return rma_names[static_cast<size_t>(action.rma)][form];
    case Kind::epoch: return epoch_names[static_cast<size_t>(action.epoch)];
    case Kind::io: return action.recv.count > 0 ? "MPI_File_read" : "MPI_File_write";
    case Kind::phase: return "MPI_Pcontrol";
    default: return "an unnamed call";
  }
}

std::string describe(const Action& action, Rank rank) {
  std::string name(call_name(action));
  switch (action.kind) {
    case Kind::send: return name + " to " + describe_side(action, rank, action.send);
    case Kind::recv:
    case Kind::probe: return name + " from " + describe_side(action, rank, action.recv);
    case Kind::sendrecv:
      return fmt::format("{} to {} and from {}", name, describe_side(action, rank, action.send),
                         describe_side(action, rank, action.recv));
    case Kind::rma: return name + " on " + describe_peer(action, rank, action.send.peer);
    case Kind::collective:
      if (!has_root(action.collective) || action.root < 0) return name;
      return name + " with root " + describe_peer(action, rank, action.root);
    default: return name;
  }
}

}  // namespace ti
