// A trace has the bytes that each member of a collective sent and received, counted in its tracer's own way.
// With all members at hand, they give one size that all agree on, and the root.

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "import/steps.h"

namespace ti::foreign {
namespace {

constexpr char not_all_members[] = "a collective is not in the trace of all its members; it is left out";
constexpr char spread_totals[] =
    "the trace has only each rank's totals of an MPI_Alltoallv, MPI_Alltoallw or MPI_Reduce_scatter; assumed "
    "that "
    "they are spread in proportion over the ranks";

struct Totals {
  int64_t sent;
  int64_t received;
};

bool has_totals(Collective kind) { return lists_send_counts(kind, true) || lists_recv_counts(kind, true); }

bool is_rooted(Collective kind) {
  using enum Collective;
  return kind == bcast || kind == reduce || kind == gather || kind == gatherv || kind == scatter ||
         kind == scatterv;
}

// Score-P counts a buffer once for each rank that it goes to. With MPI_IN_PLACE that is one less.
int64_t for_one_rank(int64_t bytes, int64_t ranks) {
  return bytes % ranks == 0 ? bytes / ranks : bytes / (ranks - 1);
}

// Of what goes to or comes from one rank. `members` are in the communicator's order.
int64_t common_size(Tracer tracer, const std::vector<Record>& members, Rank root) {
  using enum Collective;
  int64_t ranks = std::ssize(members);
  const Record& first = members[0];
  const Record& leaf = members[first.rank == root ? ranks - 1 : 0];
  bool times_ranks = tracer == Tracer::score_p;
  switch (first.collective) {
    case bcast: return std::max(leaf.bytes, leaf.received);
    case reduce:
    case gather: return leaf.bytes;
    case scatter: return leaf.received;
    case allreduce:
    case allgather:
    case scan: return times_ranks ? for_one_rank(first.bytes, ranks) : first.bytes;
    case exscan: return times_ranks ? first.bytes / std::max<int64_t>(ranks - 1, 1) : first.bytes;
    case alltoall:
      return times_ranks || tracer == Tracer::extrae ? for_one_rank(first.received, ranks) : first.bytes;
    case reduce_scatter_block:
      return tracer == Tracer::ticc ? first.received : for_one_rank(first.bytes, ranks);
    case reduce_scatter: return tracer == Tracer::ticc ? first.received : first.bytes;  // Of all ranks.
    default: return 0;
  }
}

void size_one(Run& run, std::vector<Record>& members) {
  if (members.empty()) return;
  const Record first = members[0];
  Rank root = proc_null;
  int64_t latest = first.time;
  for (const Record& member : members) {
    root = std::max(root, member.peer);
    latest = std::max(latest, member.time);
  }
  if (std::ssize(members) != first.comm->size() || (is_rooted(first.collective) && root < 0) ||
      std::ranges::count(members, first.collective, &Record::collective) != std::ssize(members))
    return run.warn(first, not_all_members);
  if (!is_rooted(first.collective)) root = first.comm->member(0);

  uint64_t offset = 0;
  if (has_totals(first.collective)) {
    if (!is_rooted(first.collective) && first.collective != Collective::allgatherv)
      run.warn(first, spread_totals);
    std::vector<Totals> totals;
    for (const Record& member : members) {
      bool times_ranks = run.tracer == Tracer::score_p && first.collective == Collective::allgatherv;
      totals.push_back(
          {times_ranks ? for_one_rank(member.bytes, std::ssize(members)) : member.bytes, member.received});
    }
    if (!run.totals) run.totals.emplace(File::temporary());
    offset = run.totals->size();
    run.totals->write({reinterpret_cast<const char*>(totals.data()), totals.size() * sizeof(Totals)});
  }
  int64_t bytes = common_size(run.tracer, members, root);
  for (Record& member : members) {
    member.peer = root;
    member.bytes = bytes;
    member.partner_time = latest;
    member.totals_offset = offset;
    run.by_rank.add(member);
  }
}

bool by_meeting(const Record& a, const Record& b) {
  return std::tuple(a.comm->id(), a.meeting, a.comm->position_of(a.rank)) <
         std::tuple(b.comm->id(), b.meeting, b.comm->position_of(b.rank));
}

void list_counts(const std::vector<Totals>& totals, const Record& record, Lists& lists) {
  auto ranks = std::ssize(totals);
  const Totals& own = totals[record.comm->position_of(record.rank)];
  double all = 0;
  for (const Totals& member : totals) all += static_cast<double>(member.received);
  auto between = [&](const Totals& from, const Totals& to) {
    return all == 0 ? 0
                    : std::llround(static_cast<double>(from.sent) * (static_cast<double>(to.received) / all));
  };
  for (int64_t position = 0; position < ranks; ++position) {
    const Totals& peer = totals[position];
    switch (record.collective) {
      using enum Collective;
      case gatherv:
      case allgatherv: lists.recv_counts.push_back(peer.sent); break;
      case scatterv: lists.send_counts.push_back(peer.received); break;
      case reduce_scatter: lists.recv_counts.push_back((record.bytes + position) / ranks); break;
      default:
        lists.send_counts.push_back(between(own, peer));
        lists.recv_counts.push_back(between(peer, own));
    }
  }
}

}  // namespace

void size_collectives(Run& run) {
  Records meetings(by_meeting, Run::records_in_memory);
  std::map<const Communicator*, uint64_t> counts;
  Rank rank = 0;
  run.collectives.drain([&](Record record) {
    if (std::exchange(rank, record.rank) != record.rank) counts.clear();
    record.meeting = counts[record.comm]++;
    meetings.add(record);
  });
  std::vector<Record> members;
  meetings.drain([&](const Record& record) {
    if (!members.empty() && (record.comm != members[0].comm || record.meeting != members[0].meeting)) {
      size_one(run, members);
      members.clear();
    }
    members.push_back(record);
  });
  size_one(run, members);
}

void describe_collective(const Run& run, const Record& record, Action& action, Lists& lists) {
  using enum Collective;
  Collective kind = action.collective = record.collective;
  action.root = record.comm->position_of(record.peer);
  bool is_root = record.peer == record.rank;
  if (!has_totals(kind)) {
    bool receives = kind == scatter || kind == allgather || kind == alltoall || kind == reduce_scatter_block;
    if (kind != reduce_scatter_block && (kind != scatter || is_root)) action.send.count = record.bytes;
    if (receives || (kind == gather && is_root)) action.recv.count = record.bytes;
    return;
  }
  // Only the root of a gatherv or a scatterv needs more than its own.
  bool needs_all = is_root || !is_rooted(kind);
  Rank position = record.comm->position_of(record.rank);
  std::vector<Totals> totals(needs_all ? record.comm->size() : 1);
  run.totals->read_at(record.totals_offset + (needs_all ? 0 : position * sizeof(Totals)),
                      reinterpret_cast<char*>(totals.data()), totals.size() * sizeof(Totals));
  const Totals& own = totals[needs_all ? position : 0];
  if (kind == gatherv || kind == allgatherv) action.send.count = own.sent;
  if (kind == scatterv) action.recv.count = own.received;
  if (!needs_all) return;
  list_counts(totals, record, lists = {});
  action.lists = &lists;
}

}  // namespace ti::foreign
