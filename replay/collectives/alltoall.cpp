#include <algorithm>
#include <bit>

#include "replay/collectives/algorithms.h"

namespace ti::collectives {

// In step i, each rank sends to the rank i places on.
void alltoall_pairwise(const Call& call, Schedule& schedule) {
  for (Rank step = 1; step < call.size; ++step)
    schedule.sendrecv(call.after(step), call.send.bytes(call.after(step)), call.after(-step));
}

// In step i, each rank swaps with its rank xor i. That needs a power of two.
void alltoall_exchange(const Call& call, Schedule& schedule) {
  if (!std::has_single_bit<uint32_t>(call.size)) return alltoall_pairwise(call, schedule);
  for (Rank step = 1; step < call.size; ++step)
    schedule.sendrecv(call.rank ^ step, call.bytes(), call.rank ^ step);
}

// Bruck, Ho, Kipnis, Upfal and Weathersby: a block moves 2^k ranks on if its distance has bit k.
void alltoall_bruck(const Call& call, Schedule& schedule) {
  schedule.copy(call.bytes(call.size));
  for (Rank bit = 1; bit < call.size; bit *= 2) {
    Rank blocks = call.size / (2 * bit) * bit + std::max(call.size % (2 * bit) - bit, 0);
    schedule.sendrecv(call.after(bit), call.bytes(blocks), call.after(-bit));
  }
  schedule.copy(call.bytes(call.size));
}

}  // namespace ti::collectives
