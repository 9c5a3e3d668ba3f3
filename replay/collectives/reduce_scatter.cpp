#include <algorithm>

#include "replay/collectives/algorithms.h"

namespace ti::collectives {

void reduce_scatter_pairwise(const Call& call, Schedule& schedule) {
  for (Rank step = 1; step < call.size; ++step) {
    schedule.sendrecv(call.after(step), call.recv.bytes(call.after(step)), call.after(-step));
    schedule.reduce(call.recv.bytes(call.rank));
  }
}

// Blocks of 1, 2, 4 ... ranks swap all but their own shares. Where the partner block is cut short by the end
// of the group, the ranks that had a partner pass its data on to those that had none.
void reduce_scatter_recursive_doubling(const Call& call, Schedule& schedule) {
  Rank me = call.rank;
  for (Rank width = 1; width < call.size; width *= 2) {
    auto outside = [&](Rank block) {
      return call.bytes() - call.recv.bytes(block, std::min(block + width, call.size));
    };
    Rank partner = me ^ width;
    Rank my_block = me - me % width;
    Rank partner_block = partner - partner % width;
    if (partner < call.size) schedule.sendrecv(partner, outside(my_block), partner);
    for (Rank half = width / 2; half > 0 && partner_block + width > call.size; half /= 2) {
      Rank peer = me ^ half;
      Rank served_end = me - me % (2 * half) + call.size - my_block - width;
      if (me < served_end && served_end <= peer) schedule.send(peer, outside(partner_block));
      if (peer < served_end && served_end <= me) schedule.recv(peer);
    }
    if (partner_block < call.size) schedule.reduce(outside(partner_block));
  }
}

}  // namespace ti::collectives
