// Recursive doubling and its relatives, after Thakur, Rabenseifner and Gropp, "Optimization of Collective
// Communication Operations in MPICH".
#include "replay/collectives/algorithms.h"
#include "replay/collectives/parts.h"

namespace ti::collectives {
namespace {

// Blocks of 1, 2, 4 ... ranks swap what `bytes_of(first, end)` says that a block has for the other. Where the
// partner block is cut short by the end of the group, the ranks that had a partner pass its data on to those
// that had none.
template <typename BytesOf>
void swap_blocks(const Call& call, bool reduces, BytesOf bytes_of, Schedule& schedule) {
  Rank me = call.from_root();
  for (Rank width = 1; width < call.size; width *= 2) {
    Rank partner = me ^ width;
    Rank my_block = me - me % width;
    Rank partner_block = partner - partner % width;
    if (partner_block >= call.size) continue;
    int64_t incoming = bytes_of(partner_block, std::min(partner_block + width, call.size));
    if (partner < call.size)
      schedule.sendrecv(call.rank_at(partner), bytes_of(my_block, std::min(my_block + width, call.size)),
                        call.rank_at(partner));
    for (Rank half = width / 2; half > 0 && partner_block + width > call.size; half /= 2) {
      Rank peer = me ^ half;
      Rank served_end = me - me % (2 * half) + call.size - my_block - width;
      if (me < served_end && served_end <= peer) schedule.send(call.rank_at(peer), incoming);
      if (peer < served_end && served_end <= me) schedule.recv(call.rank_at(peer));
    }
    if (reduces) schedule.reduce(incoming);
  }
}

}  // namespace

// Hensgen, Finkel and Manber.
void barrier_dissemination(const Call& call, Schedule& schedule) {
  for (Rank distance = 1; distance < call.size; distance *= 2)
    schedule.sendrecv(call.after(distance), 0, call.after(-distance));
}

// The ranks beyond a power of two report to the first ranks.
void barrier_recursive_doubling(const Call& call, Schedule& schedule) {
  Rank core = Fold(call, Fold::Keeps::even).core();
  if (call.rank >= core) return schedule.sendrecv(call.rank - core, 0, call.rank - core);
  bool has_extra = call.rank + core < call.size;
  if (has_extra) schedule.recv(call.rank + core);
  for (Rank bit = 1; bit < core; bit *= 2) schedule.sendrecv(call.rank ^ bit, 0, call.rank ^ bit);
  if (has_extra) schedule.send(call.rank + core, 0);
}

void allreduce_recursive_doubling(const Call& call, Schedule& schedule) {
  Fold fold(call, Fold::Keeps::odd);
  schedule.copy(call.bytes());
  fold.enter(call.bytes(), schedule);
  for (Rank bit = 1; bit < fold.core() && fold.in_core(); bit *= 2) {
    Rank partner = fold.rank_at(fold.place() ^ bit);
    schedule.sendrecv(partner, call.bytes(), partner);
    schedule.reduce(call.bytes());
  }
  fold.leave(call.bytes(), schedule);
}

void allgather_recursive_doubling(const Call& call, Schedule& schedule) {
  if (!std::has_single_bit<uint32_t>(call.size)) return allgather_bruck(call, schedule);
  if (!call.in_place) schedule.copy(call.bytes());
  swap_blocks(call, false, [&](Rank first, Rank end) { return call.recv.bytes(first, end); }, schedule);
}

// A rank collects the blocks that follow its own, and rotates them into place at the end.
void allgather_bruck(const Call& call, Schedule& schedule) {
  for (Rank distance = 1; distance < call.size; distance *= 2) {
    Rank end = call.rank + std::min(distance, call.size - distance);
    int64_t bytes =
        call.recv.bytes(call.rank, std::min(end, call.size)) + call.recv.bytes(0, end - call.size);
    schedule.sendrecv(call.after(-distance), bytes, call.after(distance));
  }
  schedule.copy(call.recv.bytes(0, call.size));
}

void bcast_scatter_doubling(const Call& call, Schedule& schedule) {
  if (call.count < call.size) return bcast_linear(call, schedule);
  Pieces pieces(call);
  pieces.scatter(schedule);
  swap_blocks(call, false, [&](Rank first, Rank end) { return pieces.bytes(first, end); }, schedule);
}

// A block sends all but its own shares.
void reduce_scatter_recursive_doubling(const Call& call, Schedule& schedule) {
  swap_blocks(
      call, true, [&](Rank first, Rank end) { return call.bytes() - call.recv.bytes(first, end); }, schedule);
}

void scan_recursive_doubling(const Call& call, Schedule& schedule) {
  for (Rank bit = 1; bit < call.size; bit *= 2) {
    Rank partner = call.rank ^ bit;
    if (partner >= call.size) continue;
    schedule.sendrecv(partner, call.bytes(), partner);
    schedule.reduce(call.bytes(partner < call.rank ? 2 : 1));
  }
}

}  // namespace ti::collectives
