// What SimGrid 3.32 does by default.
#include "replay/collectives/algorithms.h"
#include "replay/collectives/profile.h"

namespace ti {
namespace {

using namespace collectives;

Settings defaults() {
  Settings settings;
  settings.network.latency_factor = {{{0, 2.01467},
                                      {257, 1.95341},
                                      {732, 1.9503},
                                      {1426, 1.61075},
                                      {3484, 1.88101},
                                      {5776, 2.18796},
                                      {9376, 2.59299},
                                      {15424, 3.48845},
                                      {65472, 11.6436}}};
  settings.network.bandwidth_factor = {{{0, 0.812084},
                                        {257, 0.338112},
                                        {732, 0.341987},
                                        {1426, 0.608902},
                                        {3484, 0.77493},
                                        {5776, 1.08739},
                                        {9376, 0.58729},
                                        {15424, 0.697866},
                                        {65472, 0.940694}}};
  return settings;
}

Algorithm choose_alltoall(Rank ranks, int64_t bytes) {
  auto within = [bytes](int64_t least, int64_t end) { return bytes >= least && bytes < end; };
  bool bruck = false;
  bool exchange = false;
  if (ranks == 2) {
    exchange = bytes < 2 || within(4, 16) || within(64, 256) || within(4096, 32768) || bytes >= 1048576;
  } else if (ranks < 8) {
    exchange = within(524288, 1048576);
  } else if (ranks < 64) {
    bruck = ranks >= 16 && within(ranks < 32 ? 4 : 0, 512);
  } else if (ranks < 1024) {
    bruck = bytes < (ranks < 512 ? 1024 : 512);
    exchange = bytes >= (ranks >= 256 && ranks < 512 ? 32768 : 262144);
  } else {
    bruck = bytes < (ranks < 2048 ? 512 : ranks < 4096 ? 1024 : 2048);
  }
  return bruck ? alltoall_bruck : exchange ? alltoall_exchange : alltoall_linear;
}

Algorithm choose_reduce_scatter(const Call& call) {
  if (call.nonblocking) return reduce_scatter_linear;
  if (call.recv.all_equal()) return reduce_scatter_reduce_scatterv;
  return call.count > 524288 ? reduce_scatter_pairwise : reduce_scatter_recursive_doubling;
}

Algorithm choose(const Call& call) {
  using enum Collective;
  switch (call.kind) {
    case barrier: return call.nonblocking ? barrier_posted_at_once : barrier_linear;
    case bcast: return call.nonblocking ? bcast_linear : bcast_binomial;
    case reduce: return reduce_linear;
    case allreduce: return call.nonblocking ? allreduce_linear : allreduce_reduce_bcast;
    case scan:
    case exscan: return scan_linear;
    case gather:
    case gatherv: return gather_linear;
    case scatter:
    case scatterv: return scatter_linear;
    case allgather:
    case allgatherv: return allgather_linear;
    case alltoall: return call.nonblocking ? alltoallv_linear : choose_alltoall(call.size, call.bytes());
    case reduce_scatter:
    case reduce_scatter_block: return choose_reduce_scatter(call);
    case split: return split_through_root;
    case duplicate: return barrier_linear;
    default: return alltoallv_linear;
  }
}

}  // namespace

const Profile simgrid_profile{"simgrid", defaults, nullptr, choose};

}  // namespace ti
