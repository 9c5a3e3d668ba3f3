#include <bit>

#include "replay/collectives/algorithms.h"

namespace ti::collectives {

// The largest subtree is served first, one send at a time.
void bcast_binomial(const Call& call, Schedule& schedule) {
  Rank me = call.from_root();
  Rank span = me == 0 ? static_cast<Rank>(std::bit_ceil<uint32_t>(call.size)) : me & -me;
  if (me > 0) schedule.recv(call.after(-span));
  for (Rank half = span / 2; half > 0; half /= 2)
    if (me + half < call.size) schedule.send(call.after(half), call.bytes());
}

}  // namespace ti::collectives
