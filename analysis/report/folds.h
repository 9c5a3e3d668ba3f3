// Leads from the clock of a replay that skips steps or rounds to the time of the whole run.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace ti::report {

struct Fold;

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

// Steps or rounds that were simulated, by the replay's clock. So many copies of them follow, and were
// skipped.
struct Fold {
  double begin = 0;
  double end = 0;
  int64_t copies = 0;
  Folds inner;  // Of rounds, within steps.

  // Of one copy, in the run's time.
  double length() const { return end - begin + inner.offset_at(INFINITY); }
  double skipped() const { return static_cast<double>(copies) * length() + inner.offset_at(INFINITY); }
};

}  // namespace ti::report
