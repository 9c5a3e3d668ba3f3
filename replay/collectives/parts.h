// What several families of algorithms share.
#pragma once

#include <algorithm>
#include <bit>

#include "replay/collectives/call.h"

namespace ti::collectives {

// Algorithms that pair ranks up need a power of two of them, the core. To get there, the first ranks form
// pairs, and one of each pair stands in for both.
class Fold {
 public:
  enum class Keeps : uint8_t { even, odd };

  Fold(const Call& call, Keeps keeps)
      : rank_(call.rank),
        core_(static_cast<Rank>(std::bit_floor<uint32_t>(call.size))),
        pairs_(call.size - core_),
        kept_(keeps == Keeps::odd ? 1 : 0) {}

  Rank core() const { return core_; }
  bool paired() const { return rank_ < 2 * pairs_; }
  Rank mate() const { return rank_ ^ 1; }
  bool in_core(Rank rank) const { return rank >= 2 * pairs_ || rank % 2 == kept_; }
  bool in_core() const { return in_core(rank_); }

  // Between ranks and places in the core.
  Rank place_of(Rank rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  Rank place() const { return place_of(rank_); }
  Rank rank_at(Rank place) const { return place < pairs_ ? 2 * place + kept_ : place + pairs_; }
  // The first of the ranks that a place stands for.
  Rank first_rank_at(Rank place) const { return place + std::min(place, pairs_); }

  // Hands the vector to the mate that is in the core.
  void enter(int64_t bytes, Schedule& schedule) const {
    if (!paired()) return;
    if (!in_core()) return schedule.send(mate(), bytes);
    schedule.recv(mate());
    schedule.reduce(bytes);
  }
  void leave(int64_t bytes, Schedule& schedule) const {
    if (paired()) in_core() ? schedule.send(mate(), bytes) : schedule.recv(mate());
  }

 private:
  Rank rank_;
  Rank core_;
  Rank pairs_;
  Rank kept_;
};

// A broadcast's data as one piece for each rank, counted from the root (van de Geijn). The last pieces may be
// short or empty.
class Pieces {
 public:
  explicit Pieces(const Call& call) : call_(call), each_((call.count + call.size - 1) / call.size) {}

  int64_t bytes(Rank first, Rank end) const { return (start(end) - start(first)) * call_.element_size; }

  // Down a binomial tree.
  void scatter(Schedule& schedule) const {
    Rank me = call_.from_root();
    Rank span = me == 0 ? static_cast<Rank>(std::bit_ceil<uint32_t>(call_.size)) : me & -me;
    if (me > 0 && bytes(me, me + span) > 0) schedule.recv(call_.after(-span));
    for (Rank half = span / 2; half > 0; half /= 2)
      if (int64_t size = bytes(me + half, me + 2 * half); size > 0) schedule.send(call_.after(half), size);
  }

 private:
  int64_t start(Rank piece) const { return std::min(piece * each_, call_.count); }

  const Call& call_;
  int64_t each_;
};

}  // namespace ti::collectives
