// A buffer's size is often known while its count, or the number of ranks, is not. The runtime has those, so
// it gets the size with the call's site.

#include "pass/passes.h"
#include "pass/warnings/memory.h"
#include "pass/warnings/mpi_calls.h"

namespace ti::pass {

std::map<const llvm::CallBase*, calls::Rooms> find_rooms(llvm::Module& module) {
  using calls::Role;
  std::map<const llvm::CallBase*, calls::Rooms> found;
  for_each_mpi_call(module, [&](llvm::CallBase& call, const calls::CallInfo& info, KnownValues& known) {
    auto room_of = [&](Role role) {
      int position = info.position(info.has(Role::buffer) ? Role::buffer : role);
      if (position < 0) return calls::Rooms::unknown;
      return room_at(address_of(call.getArgOperand(position), known), known).value_or(calls::Rooms::unknown);
    };
    calls::Rooms rooms{room_of(Role::sendbuf), room_of(Role::recvbuf)};
    if (rooms.send != calls::Rooms::unknown || rooms.recv != calls::Rooms::unknown) found[&call] = rooms;
  });
  return found;
}

}  // namespace ti::pass
