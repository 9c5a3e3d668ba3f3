// Leads from the clock of a replay that skips steps to the time of the whole run.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace ti::report {

// Steps that were simulated, by the replay's clock. So many copies of them follow, and were skipped.
struct Fold {
  double begin = 0;
  double end = 0;
  int64_t copies = 0;

  double length() const { return end - begin; }
  double skipped() const { return static_cast<double>(copies) * length(); }
};

// A part of the run, in its time, that the replay shows `offset` earlier.
struct Stretch {
  double offset = 0;
  double begin = 0;
  double end = INFINITY;
};

struct Folds {
  std::vector<Fold> all;  // In order.

  // What the clock lacks.
  double offset_at(double clock) const;
  // How often the time between two clocks comes in the run, on average.
  double times(double begin, double end) const;
  Stretch stretch_at(double time) const;
};

}  // namespace ti::report
