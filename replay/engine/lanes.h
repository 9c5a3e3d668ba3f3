// The lanes of some ranks, and the account of where their time goes.
#pragma once

#include <algorithm>
#include <cassert>
#include <deque>
#include <vector>

#include "replay/engine/reporter.h"

namespace ti::engine {

class Lanes {
 public:
  // For ranks `first` to `end` - 1. `reporter` may be null.
  Lanes(Rank first, Rank end, Reporter* reporter);

  Rank first() const { return first_; }
  Rank end() const { return end_; }
  bool holds(Rank rank) const { return rank >= first_ && rank < end_; }
  RankState& of(Rank rank) {
    assert(holds(rank) && "a part touches only its own ranks");
    return ranks_[rank - first_];
  }
  std::vector<RankState>& ranks() { return ranks_; }
  const std::deque<BackgroundLane>& background() const { return background_; }

  // Moves the lane's clock on.
  TI_INLINE void spend(Lane& lane, Activity activity, double until) {
    if (until <= lane.clock) return;
    if (!lane.background) {
      TimeSplit& split = static_cast<RankState&>(lane).split;
      (activity == Activity::overhead ? split.transfer : split.compute) += lane.weight * (until - lane.clock);
    }
    if (reporter_ != nullptr) reporter_->segment(lane, activity, until, nullptr);
    lane.clock = until;
  }

  // Moves it on to the end of a post that it has waited for.
  TI_INLINE void spend_blocked(Lane& lane, Post& cause) {
    assert(cause.done > lane.clock && "time runs forward");
    if (!lane.background) {
      TimeSplit& split = static_cast<RankState&>(lane).split;
      double ready = std::clamp(cause.ready, lane.clock, cause.done);
      split.waiting += lane.weight * (ready - lane.clock);
      split.transfer += lane.weight * (cause.done - ready);
    }
    if (reporter_ != nullptr) reporter_->segment(lane, Activity::blocked, cause.done, &cause);
    lane.clock = cause.done;
  }

  // A new lane takes over the rest of the parent's program. `request` stands for its end.
  BackgroundLane& spawn(Lane& parent, Post* request);
  // Returns its request.
  Post* retire(BackgroundLane& lane);

 private:
  Rank first_;
  Rank end_;
  Reporter* reporter_;
  std::vector<RankState> ranks_;
  std::deque<BackgroundLane> background_;
  std::vector<BackgroundLane*> idle_;
};

// The rank's account starts anew, as at MPI_Init.
void mark_init(RankState& rank);
// Closes the rank's account of its phase, and opens that of `level`.
void mark_phase(RankState& rank, std::optional<int32_t> level);

}  // namespace ti::engine
