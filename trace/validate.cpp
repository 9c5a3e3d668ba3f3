#include "trace/validate.h"

#include <fmt/core.h>

#include <cmath>

#include "trace/stored.h"

namespace ti {
namespace {

bool is_amount(double value) { return std::isfinite(value) && value >= 0; }

bool is_size(int64_t count, const Datatype& type) {
  int64_t bytes = 0;
  return count >= 0 && count <= max_message_bytes && type.size >= 0 &&
         !__builtin_mul_overflow(count, type.size, &bytes) && bytes <= max_message_bytes;
}

bool are_sizes(const std::vector<int64_t>& counts, const Datatype& type) {
  int64_t total = 0;
  for (int64_t count : counts)
    if (!is_size(count, type) || !is_size(total += count, type)) return false;
  return true;
}

bool has_known_enumerators(const Action& action) {
  return action.kind <= Kind::wait_all && action.mode <= SendMode::ready &&
         action.collective <= Collective::duplicate && action.reduction <= Reduction::user &&
         action.rma <= Rma::get_accumulate && action.epoch <= Epoch::flush_local &&
         action.object <= Object::file;
}

bool needs_communicator(const Action& action) {
  using enum Kind;
  Kind kind = action.kind;
  return kind == send || kind == recv || kind == sendrecv || kind == probe || kind == collective ||
         kind == rma || kind == epoch || (kind == io && action.has(flag::synchronising));
}

std::string why_bad_peer(Rank peer, Rank peers, bool wildcard_allowed) {
  if ((peer >= 0 && peer < peers) || peer == proc_null || (wildcard_allowed && peer == any_source)) return {};
  return fmt::format("rank {} is out of range: there are {} ranks", peer, peers);
}

std::string why_bad_collective(const Action& action, Rank rank, const Lists& lists) {
  const Communicator& comm = *action.comm;
  Communicator::Group local = comm.local_group(rank);
  size_t peers = comm.peer_group(rank).size;
  bool special_root = comm.is_inter() && (action.root == inter_root || action.root == proc_null);
  if (!special_root && (action.root < 0 || static_cast<size_t>(action.root) >= peers))
    return fmt::format("root {} is out of range: there are {} ranks", action.root, peers);

  bool is_root = comm.is_inter() ? action.root == inter_root : action.root == comm.position_of(rank);
  size_t sends = lists.send_counts.size();
  size_t receives = lists.recv_counts.size();
  Collective kind = action.collective;
  size_t receivers = kind == Collective::reduce_scatter ? local.size : peers;
  bool fits = kind == Collective::neighbor
                  ? sends == lists.destinations.size() && receives == lists.sources.size()
                  : (!lists_send_counts(kind, is_root) || sends == peers) &&
                        (!lists_recv_counts(kind, is_root) || receives == receivers);
  return fits ? "" : "the collective does not have one count for each rank";
}

std::string why_bad_peers(const Action& action, Rank rank, const Lists& lists) {
  if (action.comm == nullptr) return "the action has no communicator";
  if (action.comm->position_of(rank) < 0) return "the rank is not a member of the communicator";
  Rank peers = action.comm->peer_group(rank).size;
  std::string why = why_bad_peer(action.send.peer, peers, action.kind == Kind::epoch);
  if (why.empty()) why = why_bad_peer(action.recv.peer, peers, true);
  for (const auto* group : {&lists.destinations, &lists.sources})
    for (Rank peer : *group)
      if (why.empty()) why = why_bad_peer(peer, peers, false);
  if (why.empty() && action.kind == Kind::collective) why = why_bad_collective(action, rank, lists);
  return why;
}

}  // namespace

std::string why_invalid(const Action& action, Rank rank) {
  static const Lists no_lists;
  const Lists& lists = action.lists != nullptr ? *action.lists : no_lists;
  if (!has_known_enumerators(action)) return "unknown kind of action; a later version of ti may know it";
  if (!is_amount(stored::amount(action)) || !is_amount(action.uncounted))
    return "an amount is negative or not finite";
  bool polls = action.kind == Kind::recv && action.recv.count == unknown_size;
  if (!is_size(stored::send_count(action), *action.send.type) ||
      (!polls && !is_size(action.recv.count, *action.recv.type)) || action.received < unknown_size ||
      action.received > max_message_bytes ||
      !are_sizes(stored::send_counts(action.kind, lists), *action.send.type) ||
      !are_sizes(stored::recv_counts(action.kind, lists), *action.recv.type))
    return "a count is negative or too large";
  if (int32_t request = stored::request(action); request < no_request || request > max_request_number)
    return "a request is out of range";
  for (int32_t request : lists.requests)
    if (request < 0 || request > max_request_number) return "a request is out of range";
  return needs_communicator(action) ? why_bad_peers(action, rank, lists) : "";
}

bool has_valid_cores(const TraceInfo& info) {
  auto is_valid = [](const Team& team) {
    return team.threads <= max_threads && team.busy >= 1 && team.busy <= team.threads;
  };
  RecordingNode node = info.recorded_on;
  return info.ranks_per_node >= 0 && node.ranks >= 0 && node.cores >= (node.ranks > 0 ? 1 : 0) &&
         (info.teams.empty() || std::ssize(info.teams) == info.ranks) &&
         std::ranges::all_of(info.teams, is_valid);
}

}  // namespace ti
