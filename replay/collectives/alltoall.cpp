#include <algorithm>
#include <bit>

#include "replay/collectives/algorithms.h"

#include "replay/collectives/levels.h"

namespace ti::collectives {

namespace {

// For an algorithm whose step i pairs ranks about i places apart. `wraps` if the last steps pair near ones
// again.
template <class Round>
void with_each_in_turn(const Call& call, bool is_even, int64_t bytes, bool wraps, Round round,
                       Schedule& schedule) {
  const Levels* levels = call.levels;
  if (!is_even || (levels != nullptr && !(levels->is_even() && levels->is_in_blocks())))
    return schedule.rounds(1, call.size, round);
  Rank node = levels != nullptr ? levels->size_of(0) : 1;
  schedule.rounds_with_each(call.size, bytes, node, wraps ? call.size - node + 1 : call.size, round);
}

}  // namespace

// In step i, each rank sends to the rank i places on.
void alltoall_pairwise(const Call& call, Schedule& schedule) {
  schedule.copy(call.send.bytes(call.rank));
  auto round = [&](Rank step) {
    schedule.sendrecv(call.after(step), call.send.bytes(call.after(step)), call.after(-step));
  };
  with_each_in_turn(call, call.kind == Collective::alltoall, call.bytes(), true, round, schedule);
}

// In step i, each rank swaps with its rank xor i. That needs a power of two.
void alltoall_exchange(const Call& call, Schedule& schedule) {
  if (!std::has_single_bit<uint32_t>(call.size)) return alltoall_pairwise(call, schedule);
  schedule.copy(call.bytes());
  auto round = [&](Rank step) { schedule.sendrecv(call.rank ^ step, call.bytes(), call.rank ^ step); };
  with_each_in_turn(call, true, call.bytes(), false, round, schedule);
}

// Bruck, Ho, Kipnis, Upfal and Weathersby: a block moves 2^k ranks on if its distance has bit k.
void alltoall_bruck(const Call& call, Schedule& schedule) {
  // Finding a block takes as long as copying this many bytes, and so does making a round's datatype.
  constexpr int64_t cost_of_a_block = 200;
  constexpr int64_t cost_of_a_datatype = 5000;
  auto move_blocks = [&](Rank blocks) {
    schedule.pack(blocks * cost_of_a_block);
    schedule.copy_again(call.bytes(blocks), call.bytes(2 * int64_t{call.size}));
  };
  move_blocks(call.size);
  for (Rank bit = 1; bit < call.size; bit *= 2) {
    Rank blocks = call.size / (2 * bit) * bit + std::max(call.size % (2 * bit) - bit, 0);
    schedule.pack(cost_of_a_datatype);
    move_blocks(blocks);
    schedule.sendrecv(call.after(bit), call.bytes(blocks), call.after(-bit));
    move_blocks(blocks);
  }
  move_blocks(call.size);
}

// Posts the messages of 32 steps of the pairwise algorithm at a time, and no empty ones. A card's queue
// is short, so a rank cannot run whole batches ahead of what it has sent.
void alltoall_batched(const Call& call, Schedule& schedule) {
  constexpr Rank batch = 32;
  schedule.copy(call.send.bytes(call.rank));
  schedule.rounds(0, (call.size + batch - 1) / batch, [&](Rank round) {
    Rank first = round * batch;
    Rank end = std::min(first + batch, call.size);
    for (Rank step = std::max(first, 1); step < end; ++step)
      if (call.recv.bytes(call.after(step)) > 0) schedule.irecv(call.after(step));
    for (Rank step = std::max(first, 1); step < end; ++step)
      if (int64_t bytes = call.send.bytes(call.after(-step)); bytes > 0)
        end < call.size ? schedule.paced_isend(call.after(-step), bytes)
                        : schedule.isend(call.after(-step), bytes);
    schedule.wait_all();
  });
}

void reduce_scatter_pairwise(const Call& call, Schedule& schedule) {
  auto round = [&](Rank step) {
    schedule.sendrecv(call.after(step), call.recv.bytes(call.after(step)), call.after(-step));
    schedule.reduce(call.recv.bytes(call.rank));
  };
  with_each_in_turn(call, call.recv.all_equal(), call.recv.bytes(0), true, round, schedule);
}

}  // namespace ti::collectives
