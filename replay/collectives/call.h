// A collective as its algorithms see it: one group of ranks, with sizes in bytes.
#pragma once

#include <cstdint>
#include <vector>

#include "semantics/schedule.h"

namespace ti::collectives {

// One number of elements for each rank: a list, or the same for all.
class Counts {
 public:
  Counts() = default;
  Counts(int64_t each, int64_t element_size) : each_(each), element_size_(element_size) {}
  Counts(const std::vector<int64_t>& list, int64_t element_size)
      : list_(&list), element_size_(element_size) {}

  int64_t bytes(Rank rank) const { return (list_ != nullptr ? (*list_)[rank] : each_) * element_size_; }
  // Of ranks `first` to `end` - 1.
  int64_t bytes(Rank first, Rank end) const;
  bool all_equal() const;

 private:
  const std::vector<int64_t>* list_ = nullptr;
  int64_t each_ = 0;
  int64_t element_size_ = 1;
};

class Levels;
class Library;

struct Call {
  const Library* library = nullptr;
  const Levels* levels = nullptr;  // Null unless the ranks have two.
  Collective kind = Collective::barrier;
  bool nonblocking = false;
  bool user_operation = false;
  bool in_place = false;
  Rank rank = 0;
  Rank size = 1;
  Rank root = 0;
  // The whole vector of a broadcast or a reduction, reduce_scatter included; else one rank's block.
  int64_t count = 0;
  int64_t element_size = 1;
  Counts send;  // To each rank, in a scatter or an all-to-all.
  Counts recv;  // From each rank, in a gather or an all-to-all. Each rank's share of a reduce_scatter.

  int64_t bytes() const { return count * element_size; }
  // The bytes of `blocks` blocks. It saturates, far above any real size.
  int64_t bytes(int64_t blocks) const;

  // The rank `offset` places on, around the ring.
  Rank after(int64_t offset) const { return static_cast<Rank>(((rank + offset) % size + size) % size); }
  // Trees count ranks from the root.
  Rank from_root() const { return after(-root); }
  Rank rank_at(Rank from_root) const { return (from_root + root) % size; }

  // Another collective on the same ranks, as a phase of this one. Every rank has `count` elements.
  Call phase(Collective other, Rank other_root, int64_t other_count) const;
};

using Algorithm = void (*)(const Call& call, Schedule& schedule);

// Every rank can tell that the call has no data, so a real library returns at once.
bool moves_nothing(const Call& call);
inline void nothing(const Call&, Schedule&) {}

// Runs `algorithm` as if the root were rank 0, by letting those two trade places.
void with_root_swapped(Algorithm algorithm, const Call& call, Schedule& schedule);

// Appends the steps of the algorithm that the call's library picks for it.
void plan(const Call& call, Schedule& schedule);

}  // namespace ti::collectives
