// Transfers through a window, and the epochs that they happen in.

#include <numeric>

#include "runtime/meanings/meanings.h"
#include "runtime/operation.h"

namespace ti::runtime {
namespace {

template <Rma rma>
void describe_transfer(Description& action) {
  if (!action.begin(Kind::rma, stored(rma))) return;
  if (action.call.has(Role::op))
    action.reduction();
  else if (rma == Rma::get_accumulate)  // MPI_Compare_and_swap
    action.shape.reduction = stored(Reduction::replace);
  if (!action.destination()) return;
  if (rma != Rma::get && action.shape.reduction != stored(Reduction::no_op)) action.data(Way::send);
  if (rma == Rma::get || rma == Rma::get_accumulate) action.data(Way::recv);
}

// A call with no target is for all of them.
void describe_target(Description& action) {
  if (action.call.has(Role::dest))
    action.destination();
  else
    action.shape.send.peer = any_source;
}

template <Epoch epoch>
void describe_epoch(Description& action) {
  if (!action.begin(Kind::epoch, stored(epoch))) return;
  if (epoch >= Epoch::lock_shared) describe_target(action);
  if (epoch == Epoch::fence && (action.call.key.number & MPI_MODE_NOSUCCEED) != 0)
    action.shape.flags |= flag::closing;
  if (action.call.polls()) action.shape.flags |= flag::timing_dependent;
}

template <Epoch epoch>
void describe_epoch_with_group(Description& action) {
  const Call& call = action.call;
  if (!action.begin(Kind::epoch, stored(epoch))) return;
  if (call.group == MPI_GROUP_NULL) return action.refuse("group", "is null");
  int size = 0;
  PMPI_Group_size(call.group, &size);
  Scratch<int> in_group(size);
  Scratch<int> in_window(size);
  std::iota(in_group.data(), in_group.data() + size, 0);
  MPI_Group window = MPI_GROUP_NULL;
  PMPI_Win_get_group(handle_from<MPI_Win>(call.key.scope), &window);
  if (size > 0) PMPI_Group_translate_ranks(call.group, size, in_group.data(), window, in_window.data());
  PMPI_Group_free(&window);
  if (std::count(in_window.data(), in_window.data() + size, MPI_UNDEFINED) != 0)
    return action.refuse("group", "has ranks outside the window");
  action.peers(Way::send, {in_window.data(), static_cast<size_t>(size)});
}

}  // namespace

int meaning::put(Call& call) { return perform(call, describe_transfer<Rma::put>); }
int meaning::get(Call& call) { return perform(call, describe_transfer<Rma::get>); }
int meaning::accumulate(Call& call) { return perform(call, describe_transfer<Rma::accumulate>); }

int meaning::get_accumulate(Call& call) {
  if (!call.has(Role::sendcount)) call.key.sendcount = call.key.recvcount = 1;
  return perform(call, describe_transfer<Rma::get_accumulate>);
}

int meaning::win_fence(Call& call) { return perform(call, describe_epoch<Epoch::fence>); }
int meaning::win_post(Call& call) { return perform(call, describe_epoch_with_group<Epoch::post>); }
int meaning::win_start(Call& call) { return perform(call, describe_epoch_with_group<Epoch::start>); }
int meaning::win_complete(Call& call) { return perform(call, describe_epoch<Epoch::complete>); }
int meaning::win_wait(Call& call) { return perform(call, describe_epoch<Epoch::wait>); }
int meaning::win_unlock(Call& call) { return perform(call, describe_epoch<Epoch::unlock>); }
int meaning::win_flush(Call& call) { return perform(call, describe_epoch<Epoch::flush>); }
int meaning::win_flush_local(Call& call) { return perform(call, describe_epoch<Epoch::flush_local>); }

int meaning::win_lock(Call& call) {
  bool exclusive = call.has(Role::number) && call.key.number == MPI_LOCK_EXCLUSIVE;
  return perform(call,
                 exclusive ? describe_epoch<Epoch::lock_exclusive> : describe_epoch<Epoch::lock_shared>);
}

}  // namespace ti::runtime
