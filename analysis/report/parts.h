// Splits the time of a run between its start-up, its steps and its end.
#pragma once

#include <cmath>

#include "analysis/report/steps.h"

namespace ti::report {

class PartTimer {
 public:
  explicit PartTimer(const MainLoop& loop);

  // The rank's time so far is not part of the prediction.
  void restart(Rank rank);
  void action_began(Rank rank, const Action& action, double time);
  // Of the rank's own track. Both count so many `times`.
  void segment(const Segment& segment, double times);
  void add_to_path(const Step& step, double end, double times);
  PartTimes conclude() const;

 private:
  struct RankState {
    PartCursor cursor;
    double counted = 0;  // Since it last started.
    std::array<double, 2> cuts = {INFINITY, INFINITY};
    double share_to_cut = 0;  // Of the compute at hand.
  };

  // Calls `add(RunPart, seconds)` for the time from `begin` to `end`.
  template <class Add>
  void split(Rank rank, double begin, double end, Add add) const;

  std::vector<RankState> ranks_;
  PartTimes sums_;
};

}  // namespace ti::report
