// Two runs side by side, by source line.
#pragma once

#include <optional>
#include <vector>

#include "analysis/report/explanation.h"

namespace ti::report {

struct LineChange {
  // A line's call, with the compute before it.
  struct Side {
    Place place;
    TimeSplit mean;  // Over the ranks.
    uint64_t calls = 0;
  };
  // Empty where a run has no such line.
  std::optional<Side> before;
  std::optional<Side> after;

  TimeSplit change() const;
  double total_change() const;
};

struct Comparison {
  double time_before = 0;
  double time_after = 0;
  std::vector<LineChange> lines;  // The largest change first.

  // 0.05 if the second run is 5% slower. Infinite if only the first takes no time.
  double slowdown() const;
};

Comparison compare(const Explanation& before, const Explanation& after);

inline double total_of(const TimeSplit& split) { return split.compute + split.transfer + split.waiting; }

}  // namespace ti::report
