#include "replay/collectives/library.h"

#include <mutex>

#include "replay/collectives/catalogue.h"
#include "replay/collectives/inter.h"

namespace ti::collectives {
namespace {

void plan_neighbor(const Action& action, Schedule& schedule) {
  if (action.lists == nullptr) return;
  const Lists& lists = *action.lists;
  for (Rank source : lists.sources)
    if (source >= 0) schedule.irecv(source);
  for (size_t i = 0; i < lists.destinations.size(); ++i)
    if (lists.destinations[i] >= 0)
      schedule.isend(lists.destinations[i], lists.send_counts[i] * action.send.type->size);
}

// A list counts only where the collective has one, since only there was its length checked.
Counts send_counts(const Action& action, bool is_root) {
  if (lists_send_counts(action.collective, is_root) && action.lists != nullptr)
    return {action.lists->send_counts, action.send.type->size};
  return {action.send.count, action.send.type->size};
}

Counts recv_counts(const Action& action, bool is_root) {
  if (lists_recv_counts(action.collective, is_root) && action.lists != nullptr)
    return {action.lists->recv_counts, action.recv.type->size};
  return {action.recv.count, action.recv.type->size};
}

// `scattered` is the number of ranks that share the result of a reduce_scatter.
Call make_call(const Library& library, const CollectiveCall& view, Rank scattered) {
  const Action& action = view.action;
  bool is_inter = action.comm != nullptr && action.comm->is_inter();
  bool is_root = action.root == (is_inter ? inter_root : view.rank);
  Call call{.library = &library,
            .kind = action.collective,
            .nonblocking = action.has(flag::nonblocking),
            .user_operation = action.reduction == Reduction::user,
            .in_place = action.has(flag::in_place),
            .rank = view.rank,
            .size = view.size,
            .root = action.root,
            .send = send_counts(action, is_root),
            .recv = recv_counts(action, is_root)};
  bool scatters = call.kind == Collective::scatter || call.kind == Collective::scatterv;
  bool reduces_all = call.kind == Collective::reduce_scatter || call.kind == Collective::reduce_scatter_block;
  const Side& side = reduces_all || (scatters && call.rank != call.root) ? action.recv : action.send;
  call.element_size = side.type->size;
  call.count = side.count;
  if (reduces_all)
    call.count = call.element_size == 0 ? 0 : call.recv.bytes(0, scattered) / call.element_size;
  return call;
}

}  // namespace

Library::Library(Chooser chooser, const std::vector<std::string>& overrides,
                 std::shared_ptr<const std::vector<HostId>> host_of_rank)
    : chooser_(chooser), host_of_rank_(std::move(host_of_rank)) {
  if (host_of_rank_ != nullptr)
    world_levels_.emplace(Communicator(static_cast<Rank>(host_of_rank_->size())), *host_of_rank_);
  for (const std::string& choice : overrides) {
    const CatalogueEntry& entry = find_algorithm(choice);
    overrides_[entry.collective] = entry.algorithm;
  }
}

const Levels* Library::levels_of(const Communicator& comm) const {
  auto if_two = [](const Levels& levels) { return levels.has_two() ? &levels : nullptr; };
  if (comm.is_world()) return if_two(*world_levels_);
  if (std::shared_lock lock(mutex_); levels_.contains(comm.id())) return if_two(levels_.at(comm.id()));
  std::lock_guard lock(mutex_);
  return if_two(levels_.try_emplace(comm.id(), comm, *host_of_rank_).first->second);
}

Algorithm Library::choose(const Call& call) const {
  auto chosen = overrides_.find(call.kind);
  return chosen != overrides_.end() ? chosen->second : chooser_(call);
}

void Library::plan(const CollectiveCall& call, Schedule& schedule) const {
  const Action& action = call.action;
  if (action.collective == Collective::neighbor) return plan_neighbor(action, schedule);
  if (action.comm == nullptr || !action.comm->is_inter()) {
    Call own = make_call(*this, call, call.size);
    if (host_of_rank_ != nullptr && action.comm != nullptr) own.levels = levels_of(*action.comm);
    return collectives::plan(own, schedule);
  }
  Rank me = action.comm->member(call.rank);
  Communicator::Group local = action.comm->local_group(me);
  plan_between_groups(make_call(*this, call, local.size), local, action.comm->peer_group(me), schedule);
}

void plan(const Call& call, Schedule& schedule) {
  if (call.size > 1) call.library->choose(call)(call, schedule);
}

}  // namespace ti::collectives
