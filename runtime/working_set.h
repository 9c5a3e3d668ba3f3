// The memory that the program computes on, as far as the outside can tell.
#pragma once

#include "runtime/containers.h"

namespace ti::runtime {

class WorkingSet {
 public:
  // Right after MPI_Init: what is in use now is taken for MPI's, until the program is seen to write to it.
  void start();

  void begin_gap();
  // After `begin_gap`: looks for such writes in this one, up to a limited number of gaps.
  void watch_gap();
  void end_gap();

  // Lists the memory anew, ever more rarely.
  void refresh();
  // Brings it into the caches. It only prefetches, which cannot fault and changes nothing.
  void fetch() const;
  uint64_t nanoseconds_to_fetch() const;

 private:
  struct Range {
    uintptr_t begin;
    uintptr_t end;
  };
  struct Doubtful {
    uintptr_t page;
    uint64_t digest;
  };

  template <typename Visit>
  void for_each_resident_page(Visit visit) const;
  template <typename Visit>
  void for_each_digest(Visit visit);

  uintptr_t page_bytes_ = 0;
  uintptr_t heap_end_ = 0;     // As of the last gap.
  Vector<Doubtful> doubtful_;  // Sorted.
  Vector<Range> ranges_;       // The largest first, so that the small ones end up nearest.
  uint64_t bytes_ = 0;
  uint64_t fetches_ = 0;
  int watched_gaps_ = 0;
  bool is_watching_ = false;
};

}  // namespace ti::runtime
