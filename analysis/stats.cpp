#include "analysis/stats.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace ti {
namespace {

int64_t times(int64_t bytes, int64_t factor) {
  int64_t product = 0;
  return __builtin_mul_overflow(bytes, factor, &product) ? INT64_MAX : product;
}

void add(CallTotals& totals, const CallTotals& more) {
  if (__builtin_add_overflow(totals.count, more.count, &totals.count)) totals.count = UINT64_MAX;
  if (__builtin_add_overflow(totals.bytes, more.bytes, &totals.bytes)) totals.bytes = UINT64_MAX;
}

int64_t listed_bytes(const Action& action, const std::vector<int64_t> Lists::* counts, const Side& side) {
  if (action.lists == nullptr) return 0;
  const std::vector<int64_t>& values = action.lists->*counts;
  return std::accumulate(values.begin(), values.end(), int64_t{0}) * side.type->size;
}

int64_t collective_result_bytes(const Action& action, Rank rank) {
  switch (action.collective) {
    using enum Collective;
    case gather:
    case allgather:
    case alltoall: return times(action.recv.bytes(), action.comm->peer_group(rank).size);
    case gatherv:
    case allgatherv:
    case alltoallv:
    case alltoallw:
    case neighbor: return listed_bytes(action, &Lists::recv_counts, action.recv);
    case reduce_scatter:
      return action.lists
                 ->recv_counts[action.comm->position_of(rank) - action.comm->local_group(rank).first] *
             action.recv.type->size;
    case scatter:
    case scatterv:
    case reduce_scatter_block: return action.recv.bytes();
    default: return action.send.bytes();
  }
}

int64_t collective_bytes(const Action& action, Rank rank) {
  switch (action.collective) {
    using enum Collective;
    case scatter:
    case alltoall: return times(action.send.bytes(), action.comm->peer_group(rank).size);
    case scatterv:
    case alltoallv:
    case alltoallw:
    case neighbor: return listed_bytes(action, &Lists::send_counts, action.send);
    case reduce_scatter: return listed_bytes(action, &Lists::recv_counts, action.recv);
    case reduce_scatter_block: return times(action.recv.bytes(), action.comm->local_group(rank).size);
    default: return action.send.bytes();
  }
}

// The text of a call's name stays where it is, so its address serves as a key.
struct Counted {
  std::string_view call;
  CallTotals totals;
};
using Counts = std::map<std::pair<const Site*, const char*>, Counted>;

void group(const Counts& counts, Stats& stats) {
  std::map<std::tuple<std::string, uint32_t, std::string, std::string>, CallTotals> sites;
  for (const auto& [key, counted] : counts) {
    std::string call(counted.call);
    add(stats.calls[call], counted.totals);
    if (const Site* site = key.first; site != nullptr && !site->file.empty())
      add(sites[{site->file, site->line, call, site->function}], counted.totals);
  }
  for (const auto& [key, totals] : sites) {
    const auto& [file, line, call, function] = key;
    stats.sites.push_back({{call, file, line, function}, totals});
  }
}

}  // namespace

int64_t bytes_of(const Action& action, Rank rank) {
  if (action.has(flag::cancelled)) return 0;
  switch (action.kind) {
    case Kind::send:
    case Kind::sendrecv: return action.send.peer == proc_null ? 0 : action.send.bytes();
    case Kind::recv:
      if (action.recv.peer == proc_null) return 0;
      return action.received != unknown_size ? action.received : std::max<int64_t>(action.recv.bytes(), 0);
    case Kind::collective: return collective_bytes(action, rank);
    case Kind::rma:
      if (action.send.peer == proc_null) return 0;
      return action.rma == Rma::get ? action.recv.bytes() : action.send.bytes();
    case Kind::io: return action.send.bytes() + action.recv.bytes();
    default: return 0;
  }
}

CollectiveShare share_in_collective(const Action& action, Rank rank) {
  using enum Collective;
  bool from_root =
      action.collective == bcast || action.collective == scatter || action.collective == scatterv;
  bool to_root = action.collective == reduce || action.collective == gather || action.collective == gatherv;
  CollectiveShare share{from_root || to_root, collective_bytes(action, rank),
                        collective_result_bytes(action, rank)};
  if (!share.has_root) return share;
  if (action.root == proc_null) return {true};
  bool is_root = action.root == inter_root || action.comm->world_peer(rank, action.root) == rank;
  if (!is_root) (from_root ? share.sent : share.received) = 0;
  if (action.root == inter_root || (is_root && action.collective == bcast))
    (from_root ? share.received : share.sent) = 0;
  return share;
}

Stats count_calls(const Trace& trace, Warnings& warnings) {
  Stats stats;
  Counts counts;
  std::unique_ptr<Reader> reader = trace.read_all(warnings);
  Action action;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank) {
    for (; reader->next(rank, action); ++stats.actions) {
      if (!is_call(action)) {
        stats.compute += action.amount;
        stats.sleep += action.seconds;
        continue;
      }
      std::string_view call = call_name(action);
      Counted& counted = counts.try_emplace({action.site, call.data()}, Counted{call}).first->second;
      add(counted.totals,
          {static_cast<uint64_t>(calls_in(action)), static_cast<uint64_t>(bytes_of(action, rank))});
    }
  }
  stats.complete = is_complete(trace.info(), warnings);
  group(counts, stats);
  return stats;
}

}  // namespace ti
