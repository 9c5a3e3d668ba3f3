// Reductions of long vectors, after Rabenseifner, "Optimization of Collective Reduction Operations", and
// Träff, "An Improved Algorithm for (Non-commutative) Reduce-scatter with an Application".
//
// Partners 1, 2, 4 ... places apart split the part of the vector that they share, and each reduces one half.
// After that every place in the core holds a small part of the result. Running the rounds backward collects
// the parts, on every rank or towards the root.
#include "replay/collectives/algorithms.h"
#include "replay/collectives/parts.h"

namespace ti::collectives {
namespace {

class Halving {
 public:
  Halving(const Call& call, const Fold& fold, Schedule& schedule)
      : call_(call), fold_(fold), schedule_(schedule) {}

  // The two of a pair each reduce half of the vector, so the fold costs one and a half transfers.
  void enter_by_halves() {
    if (!fold_.paired()) return;
    int64_t lower = call_.count / 2 * call_.element_size;
    int64_t upper = call_.bytes() - lower;
    schedule_.sendrecv(fold_.mate(), fold_.in_core() ? upper : lower, fold_.mate());
    schedule_.reduce(fold_.in_core() ? lower : upper);
    fold_.in_core() ? schedule_.recv(fold_.mate()) : schedule_.send(fold_.mate(), upper);
  }

  void reduce_scatter() {
    for (Rank bit = 1; bit < fold_.core() && fold_.in_core(); bit *= 2) {
      Rank partner = fold_.place() ^ bit;
      schedule_.sendrecv(fold_.rank_at(partner), held(partner, bit), fold_.rank_at(partner));
      schedule_.reduce(held(fold_.place(), bit));
    }
  }

  void allgather() {
    for (Rank bit = fold_.core() / 2; bit > 0 && fold_.in_core(); bit /= 2) {
      Rank partner = fold_.rank_at(fold_.place() ^ bit);
      schedule_.sendrecv(partner, held(fold_.place(), bit), partner);
    }
  }

  // A root outside the core takes over place 0.
  void gather() {
    bool outside = !fold_.in_core(call_.root);
    if (outside && call_.rank == 0) return schedule_.send(call_.root, held(0, fold_.core() / 2));
    if (outside && call_.rank == call_.root) schedule_.recv(0);
    if (!fold_.in_core() && call_.rank != call_.root) return;
    Rank root = outside ? 0 : fold_.place_of(call_.root);
    Rank me = call_.rank == call_.root ? root : fold_.place();
    for (Rank bit = fold_.core() / 2; bit > 0; bit /= 2) {
      Rank partner = (me ^ bit) == root ? call_.root : fold_.rank_at(me ^ bit);
      if (((me ^ root) & bit) != 0) return schedule_.send(partner, held(me, bit));
      schedule_.recv(partner);
    }
  }

 private:
  // The bytes that a place is left with after the round of `last_bit`. The upper half gets the odd element.
  int64_t held(Rank place, Rank last_bit) const {
    int64_t count = call_.count;
    for (Rank bit = 1; bit <= last_bit; bit *= 2) count = (count + ((place & bit) != 0 ? 1 : 0)) / 2;
    return count * call_.element_size;
  }

  const Call& call_;
  const Fold& fold_;
  Schedule& schedule_;
};

// The shares of the ranks that places `first` to `end` - 1 stand for.
int64_t shares(const Call& call, const Fold& fold, Rank first, Rank end) {
  return call.recv.bytes(fold.first_rank_at(first), fold.first_rank_at(end));
}

Rank reversed_bits(Rank place, Rank core) {
  Rank reversed = 0;
  for (Rank bit = 1; bit < core; bit *= 2) reversed = 2 * reversed + ((place & bit) != 0 ? 1 : 0);
  return reversed;
}

}  // namespace

void reduce_rabenseifner(const Call& call, Schedule& schedule) {
  Fold fold(call, Fold::Keeps::even);
  if (call.count < fold.core()) return reduce_in_turn(call, schedule);
  Halving halving(call, fold, schedule);
  schedule.copy(call.bytes());
  halving.enter_by_halves();
  halving.reduce_scatter();
  halving.gather();
}

void allreduce_rabenseifner(const Call& call, Schedule& schedule) {
  Fold fold(call, Fold::Keeps::even);
  if (call.count < fold.core()) {
    reduce_in_turn(call, schedule);
    return bcast_linear(call, schedule);
  }
  Halving halving(call, fold, schedule);
  if (!call.in_place) schedule.copy(call.bytes());
  halving.enter_by_halves();
  halving.reduce_scatter();
  halving.allgather();
  fold.leave(call.bytes(), schedule);
}

void reduce_halving(const Call& call, Schedule& schedule) {
  Fold fold(call, Fold::Keeps::even);
  Halving halving(call, fold, schedule);
  schedule.copy(call.bytes());
  fold.enter(call.bytes(), schedule);
  halving.reduce_scatter();
  halving.gather();
}

void allreduce_halving(const Call& call, Schedule& schedule) {
  Fold fold(call, Fold::Keeps::odd);
  Halving halving(call, fold, schedule);
  if (!call.in_place) schedule.copy(call.bytes());
  fold.enter(call.bytes(), schedule);
  halving.reduce_scatter();
  halving.allgather();
  fold.leave(call.bytes(), schedule);
}

// The farthest partner comes first, so each place ends with its own shares.
void reduce_scatter_recursive_halving(const Call& call, Schedule& schedule) {
  Fold fold(call, Fold::Keeps::odd);
  schedule.copy(call.bytes());
  fold.enter(call.bytes(), schedule);
  for (Rank width = fold.core() / 2; width > 0 && fold.in_core(); width /= 2) {
    Rank mine = fold.place() - fold.place() % width;
    int64_t kept = shares(call, fold, mine, mine + width);
    int64_t given = shares(call, fold, mine ^ width, (mine ^ width) + width);
    if (kept > 0) schedule.irecv(fold.rank_at(fold.place() ^ width));
    if (given > 0) schedule.isend(fold.rank_at(fold.place() ^ width), given);
    schedule.wait_all();
    schedule.reduce(kept);
  }
  if (int64_t share = call.recv.bytes(call.rank - call.rank % 2); share > 0) fold.leave(share, schedule);
}

// The nearest partner comes first, which keeps the order of the operands. A place then ends with the shares
// of the place whose bits are its own reversed, and the two swap. Equal shares on a power of two of ranks are
// permuted in memory beforehand instead.
void reduce_scatter_butterfly(const Call& call, Schedule& schedule) {
  Fold fold(call, Fold::Keeps::odd);
  schedule.copy(call.bytes());
  fold.enter(call.bytes(), schedule);
  Rank mirror = reversed_bits(fold.place(), fold.core());
  if (!fold.in_core()) return schedule.recv(fold.rank_at(mirror));
  for (Rank bit = 1, width = fold.core() / 2; width > 0; bit *= 2, width /= 2) {
    Rank mine = mirror - mirror % width;
    Rank partner = fold.rank_at(fold.place() ^ bit);
    schedule.sendrecv(partner, shares(call, fold, mine ^ width, (mine ^ width) + width), partner);
    schedule.reduce(shares(call, fold, mine, mine + width));
  }
  if (call.kind == Collective::reduce_scatter_block && fold.core() == call.size) return;
  Rank owner = fold.rank_at(mirror);
  if (Rank mate = fold.first_rank_at(mirror); mate != owner) schedule.send(mate, call.recv.bytes(mate));
  if (owner != call.rank) schedule.sendrecv(owner, call.recv.bytes(owner), owner);
}

}  // namespace ti::collectives
