#include "replay/engine/lanes.h"

namespace ti::engine {

Lanes::Lanes(Rank first, Rank end, Reporter* reporter)
    : first_(first), end_(end), reporter_(reporter), ranks_(end - first) {
  for (Rank rank = first; rank < end; ++rank) {
    of(rank).rank = rank;
    of(rank).number = rank - first;
  }
}

BackgroundLane& Lanes::spawn(Lane& parent, Post* request) {
  if (idle_.empty()) {
    auto number = static_cast<uint32_t>(ranks_.size() + background_.size());
    idle_.push_back(&background_.emplace_back());
    idle_.back()->number = number;
  }
  BackgroundLane& lane = *idle_.back();
  idle_.pop_back();
  static_cast<Lane&>(lane) = {.clock = parent.clock,
                              .weight = parent.weight,
                              .site = parent.site,
                              .line = parent.line,
                              .rank = parent.rank,
                              .number = lane.number,
                              .background = true,
                              .program = std::exchange(parent.program, {})};
  lane.request = request;
  if (reporter_ != nullptr) reporter_->lane_began(lane, parent);
  return lane;
}

Post* Lanes::retire(BackgroundLane& lane) {
  assert(lane.awaited.empty() && lane.posted.empty() && "a lane waits for its posts before it ends");
  if (reporter_ != nullptr) reporter_->lane_ended(lane);
  idle_.push_back(&lane);
  return std::exchange(lane.request, nullptr);
}

void mark_init(RankState& rank) {
  if (rank.clock > 0) rank.rare().origin = rank.clock;
  rank.split = {};
  if (rank.rare_state != nullptr) rank.rare().split_before_phase = {};
}

void mark_phase(RankState& rank, std::optional<int32_t> level) {
  RareRankState& rare = rank.rare();
  if (rare.phase) {
    TimeSplit& total = rare.phases[*rare.phase];
    for (double TimeSplit::* part : {&TimeSplit::compute, &TimeSplit::transfer, &TimeSplit::waiting})
      total.*part += rank.split.*part - rare.split_before_phase.*part;
  }
  rare.phase = level;
  rare.split_before_phase = rank.split;
}

}  // namespace ti::engine
