// Each description serves the blocking, non-blocking and persistent forms, and the "v" and "w" ones.

#include "runtime/meanings/meanings.h"
#include "runtime/operation.h"

namespace ti::runtime {
namespace {

bool begin(Description& action, Collective collective) {
  return action.begin(Kind::collective, stored(collective));
}

bool has_counts(const Description& action) {
  return action.call.has(Role::sendcounts) || action.call.has(Role::recvcounts);
}

void describe_bcast(Description& action) {
  if (!begin(action, Collective::bcast)) return;
  if (auto [is_root, is_member] = action.root(); is_root || is_member) action.data(Way::send);
}

void describe_operands(Description& action, bool gets_result) {
  action.data(Way::send);
  action.reduction();
  if (action.in_place(Way::send)) action.shape.flags |= flag::in_place;
  if (!gets_result) return;
  action.check_buffer(Way::recv);
  action.check_room(Way::recv);
  action.check_distinct_buffers();
}

void describe_reduce(Description& action) {
  if (!begin(action, Collective::reduce)) return;
  auto [is_root, is_member] = action.root();
  if (is_root || is_member) describe_operands(action, is_root);
}

template <Collective collective>
void describe_reduction(Description& action) {
  if (begin(action, collective)) describe_operands(action, collective != Collective::exscan);
}

// The root has data for each member on the side `at_root`; each member has its own on the other.
void describe_rooted(Description& action, Way at_root, Way at_member) {
  auto [is_root, is_member] = action.root();
  if (is_root) action.data_for_each(at_root, action.scope->members.peers());
  if (is_root && is_member && action.in_place(at_member))
    action.mirror(at_member, false);
  else if (is_member)
    action.data(at_member);
}

void describe_gather(Description& action) {
  if (begin(action, has_counts(action) ? Collective::gatherv : Collective::gather))
    describe_rooted(action, Way::recv, Way::send);
}

void describe_scatter(Description& action) {
  if (begin(action, has_counts(action) ? Collective::scatterv : Collective::scatter))
    describe_rooted(action, Way::send, Way::recv);
}

void describe_exchange(Description& action, Collective collective) {
  if (!begin(action, collective)) return;
  int peers = action.scope->members.peers();
  action.data_for_each(Way::recv, peers);
  if (action.in_place(Way::send)) return action.mirror(Way::send, action.call.has(Role::sendcounts));
  action.data_for_each(Way::send, peers);
  if (!has_counts(action)) action.check_distinct_buffers();
}

void describe_allgather(Description& action) {
  describe_exchange(action, has_counts(action) ? Collective::allgatherv : Collective::allgather);
}

void describe_alltoall(Description& action) {
  describe_exchange(action, action.call.has(Role::sendtypes) ? Collective::alltoallw
                            : has_counts(action)             ? Collective::alltoallv
                                                             : Collective::alltoall);
}

void describe_reduce_scatter(Description& action) {
  if (!begin(action, has_counts(action) ? Collective::reduce_scatter : Collective::reduce_scatter_block))
    return;
  if (has_counts(action))
    action.data_for_each(Way::recv, action.scope->members.size);
  else
    action.data(Way::recv);
  action.reduction();
  if (action.in_place(Way::send)) action.shape.flags |= flag::in_place;
}

void describe_neighbor(Description& action) {
  if (!begin(action, Collective::neighbor)) return;
  Scope& scope = *action.scope;
  if (!find_neighbours(scope, handle_from<MPI_Comm>(action.call.key.scope)))
    return action.refuse("comm", "has no topology");
  action.peers(Way::send, scope.destinations);
  action.peers(Way::recv, scope.sources);
  action.data_for_each(Way::send, static_cast<int>(scope.destinations.size()), true);
  action.data_for_each(Way::recv, static_cast<int>(scope.sources.size()), true);
}

}  // namespace

int meaning::barrier(Call& call) {
  return perform(call, [](Description& action) { begin(action, Collective::barrier); });
}
int meaning::bcast(Call& call) { return perform(call, describe_bcast); }
int meaning::reduce(Call& call) { return perform(call, describe_reduce); }
int meaning::allreduce(Call& call) { return perform(call, describe_reduction<Collective::allreduce>); }
int meaning::scan(Call& call) { return perform(call, describe_reduction<Collective::scan>); }
int meaning::exscan(Call& call) { return perform(call, describe_reduction<Collective::exscan>); }
int meaning::gather(Call& call) { return perform(call, describe_gather); }
int meaning::scatter(Call& call) { return perform(call, describe_scatter); }
int meaning::allgather(Call& call) { return perform(call, describe_allgather); }
int meaning::alltoall(Call& call) { return perform(call, describe_alltoall); }
int meaning::reduce_scatter(Call& call) { return perform(call, describe_reduce_scatter); }
int meaning::neighbor(Call& call) { return perform(call, describe_neighbor); }

}  // namespace ti::runtime
