// MPI-IO. Replay has no model of a file system, so each call keeps the time that it took.

#include "runtime/meanings/meanings.h"
#include "runtime/operation.h"

namespace ti::runtime {
namespace {

template <uint16_t flags>
void describe_io(Description& action) {
  action.shape.kind = stored(Kind::io);
  if (action.call.has(Role::file) && !action.begin(Kind::io)) return;
  action.shape.flags |= flags;
  if (action.call.has(Role::sendbuf)) action.data(Way::send);
  if (action.call.has(Role::recvbuf)) action.data(Way::recv);
}

}  // namespace

int meaning::io(Call& call) { return perform(call, describe_io<0>); }
int meaning::collective_io(Call& call) { return perform(call, describe_io<flag::synchronising>); }

}  // namespace ti::runtime
