#include "analysis/report/parts.h"

#include <algorithm>
#include <utility>

namespace ti::report {

PartTimer::PartTimer(const MainLoop& loop) {
  for (const MainLoop::Cuts& cuts : loop.ranks) ranks_.push_back({PartCursor(cuts)});
}

template <class Add>
void PartTimer::split(Rank rank, double begin, double end, Add add) const {
  const RankState& state = ranks_[rank];
  for (size_t part = 0; part < run_parts && begin < end; ++part) {
    double until = part == end_part ? end : std::clamp(state.cuts[part], begin, end);
    add(part, until - std::exchange(begin, until));
  }
}

void PartTimer::restart(Rank rank) {
  sums_[start_up_part].mean.compute -= std::exchange(ranks_[rank].counted, 0);
}

void PartTimer::action_began(Rank rank, const Action& action, double time) {
  RankState& state = ranks_[rank];
  std::optional<double> share = state.cursor.advance(action);
  state.share_to_cut = share.value_or(0);
  if (share) state.cuts[state.cursor.part() - 1] = time;
}

void PartTimer::segment(const Segment& segment, double times) {
  RankState& state = ranks_[segment.rank];
  if (state.share_to_cut > 0)
    state.cuts[state.cursor.part() - 1] +=
        std::exchange(state.share_to_cut, 0) * (segment.end - segment.begin);
  state.counted += segment.end - segment.begin;
  auto count = [&](double TimeSplit::* doing, double begin, double end) {
    split(segment.rank, begin, end,
          [&](size_t part, double seconds) { sums_[part].mean.*doing += times * seconds; });
  };
  if (segment.activity != Activity::blocked)
    return count(segment.activity == Activity::overhead ? &TimeSplit::transfer : &TimeSplit::compute,
                 segment.begin, segment.end);
  count(&TimeSplit::waiting, segment.begin, segment.ready);
  count(&TimeSplit::transfer, segment.ready, segment.end);
}

void PartTimer::add_to_path(const Step& step, double end, double times) {
  split(step.rank, end - step.seconds, end,
        [&](size_t part, double seconds) { sums_[part].path += times * seconds; });
}

PartTimes PartTimer::conclude() const {
  PartTimes parts = sums_;
  for (PartTime& part : parts)
    for (double* seconds : {&part.mean.compute, &part.mean.transfer, &part.mean.waiting})
      *seconds = std::max(0.0, *seconds / static_cast<double>(ranks_.size()));
  return parts;
}

}  // namespace ti::report
