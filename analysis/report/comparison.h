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
    std::optional<Place> work;  // Where most of the compute is done.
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
  double noise = 0;  // The share by which the compute of two recordings may differ for no reason.

  // 0.05 if the second run is 5% slower. Infinite if only the first takes no time.
  double slowdown() const;
  // What noise can make of the whole time: it changes compute, and through that the waiting.
  double seconds_of_noise() const;
  bool is_within_noise() const;
};

// For Comparison::noise. Where the counts show that the work itself has changed, only timed code is in doubt.
double noise_between(const TraceInfo& before, const TraceInfo& after);

Comparison compare(const Explanation& before, const Explanation& after);

inline double total_of(const TimeSplit& split) { return split.compute + split.transfer + split.waiting; }

}  // namespace ti::report
