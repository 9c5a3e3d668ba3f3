// Every rank talks only to its neighbours, and every link carries each block once: the least data, in the
// most steps.
#include "replay/collectives/algorithms.h"
#include "replay/collectives/parts.h"

namespace ti::collectives {
namespace {

template <typename Round>
void block_rounds(const Call& call, bool are_equal, Rank first, Rank end, Round round, Schedule& schedule) {
  are_equal ? schedule.like_rounds(call.size, first, end, round) : schedule.rounds(first, end, round);
}

// Blocks that differ by one element in hundreds are as good as equal.
bool divides_evenly(int64_t count, Rank blocks) { return count % blocks == 0 || count / blocks >= 500; }

// Passes blocks to the next rank: first the one `offset` places on from this rank's, then each that arrived.
template <typename BytesOf>
void circulate(const Call& call, Rank offset, bool reduces, bool are_equal, BytesOf bytes_of,
               Schedule& schedule) {
  auto round = [&](Rank step) {
    schedule.sendrecv(call.after(1), bytes_of(call.after(offset - step)), call.after(-1));
    if (reduces) schedule.reduce(bytes_of(call.after(offset - step - 1)));
  };
  block_rounds(call, are_equal, 0, call.size - 1, round, schedule);
}

}  // namespace

void allgather_ring(const Call& call, Schedule& schedule) {
  if (!call.in_place) schedule.copy(call.bytes());
  circulate(
      call, 0, false, call.recv.all_equal(), [&](Rank block) { return call.recv.bytes(block); }, schedule);
}

// Chen, Zhang, Zhang and Yuan: pairs of blocks go to the two neighbours in turn, in half the ring's steps.
void allgather_neighbor(const Call& call, Schedule& schedule) {
  if (call.size % 2 == 1) return allgather_ring(call, schedule);
  if (!call.in_place) schedule.copy(call.bytes());
  Rank to_mate = call.rank % 2 == 0 ? 1 : -1;
  schedule.sendrecv(call.rank ^ 1, call.recv.bytes(call.rank), call.rank ^ 1);
  auto round = [&](Rank step) {
    Rank side = step % 2 == 1 ? -to_mate : to_mate;
    Rank newest = call.after(-side * 2 * (step / 2)) & ~1;  // The first of the two blocks that came last.
    schedule.sendrecv(call.after(side), call.recv.bytes(newest, newest + 2), call.after(side));
  };
  block_rounds(call, call.recv.all_equal(), 1, call.size / 2, round, schedule);
}

void allreduce_ring(const Call& call, Schedule& schedule) {
  if (call.count < call.size) return allreduce_recursive_doubling(call, schedule);
  auto bytes_of = [&](Rank block) {
    return (call.count / call.size + (block < call.count % call.size ? 1 : 0)) * call.element_size;
  };
  if (!call.in_place) schedule.copy(call.bytes());
  bool are_equal = divides_evenly(call.count, call.size);
  circulate(call, 0, true, are_equal, bytes_of, schedule);
  circulate(call, 1, false, are_equal, bytes_of, schedule);
}

void bcast_scatter_ring(const Call& call, Schedule& schedule) {
  Pieces pieces(call);
  pieces.scatter(schedule);
  circulate(
      call, -call.root, false, call.bytes() % call.size == 0,
      [&](Rank piece) { return pieces.bytes(piece, piece + 1); }, schedule);
}

void reduce_scatter_ring(const Call& call, Schedule& schedule) {
  schedule.copy(call.bytes());
  circulate(
      call, -1, true, call.recv.all_equal(), [&](Rank block) { return call.recv.bytes(block); }, schedule);
}

}  // namespace ti::collectives
