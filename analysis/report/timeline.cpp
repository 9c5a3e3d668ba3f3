// The exact part starts as the whole run. Whenever it is full it shrinks towards the focus: first to fewer
// ranks, and then to less time.

#include "analysis/report/timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ti::report {
namespace {

constexpr Rank most_rows = 512;
constexpr size_t most_overview_cells = 512 << 10;
constexpr size_t most_bins = 16 << 10;
constexpr Rank least_radius = 16;

// The run's length is not known beforehand, so the bins double in width whenever time runs past the last.
// Each cell holds its difference to the one before, so that a long state costs no more than a short one.
class Overview {
 public:
  explicit Overview(Rank ranks) : ranks_(ranks) {
    while ((ranks - 1) >> row_shift_ >= most_rows) ++row_shift_;
    size_t rows = ((ranks - 1) >> row_shift_) + 1;
    bins_ = std::min(most_bins, most_overview_cells / rows) / 2 * 2;
    row_size_ = (bins_ + 2) * Timeline::doings;
    changes_.resize(rows * row_size_);
  }

  void add(Rank rank, Timeline::Doing doing, double begin, double end) {
    if (!std::isfinite(end)) return;
    if (bins_per_second_ == 0) bins_per_second_ = 16 / std::max(end, 1e-9);
    while (end * bins_per_second_ >= static_cast<double>(bins_)) widen_bins();
    double* row = &changes_[(rank >> row_shift_) * row_size_ + doing];
    for (auto [time, sign] : {std::pair{begin, 1.0}, {end, -1.0}}) {
      double position = time * bins_per_second_;
      auto bin = static_cast<int64_t>(position);
      double past = position - static_cast<double>(bin);
      row[bin * Timeline::doings] += sign * (1 - past);
      row[(bin + 1) * Timeline::doings] += sign * past;
    }
  }

  void put_into(Timeline& timeline) const {
    timeline.ranks_per_row = 1 << row_shift_;
    timeline.bins = std::min(bins_, static_cast<size_t>(timeline.end * bins_per_second_) + 1);
    timeline.bin_seconds = bins_per_second_ > 0 ? 1 / bins_per_second_ : 1;
    for (Rank first = 0; first < ranks_; first += timeline.ranks_per_row) {
      const double* row = &changes_[(first >> row_shift_) * row_size_];
      double scale = 255.0 / std::min(timeline.ranks_per_row, ranks_ - first);
      double busy[Timeline::doings] = {};
      for (size_t i = 0; i < timeline.bins * Timeline::doings; ++i) {
        double share = scale * (busy[i % Timeline::doings] += row[i]);
        timeline.overview.push_back(static_cast<uint8_t>(std::lround(std::clamp(share, 0.0, 255.0))));
      }
    }
  }

 private:
  // A new bin is the mean of two old ones. So a change at an odd bin shows half in its new bin, half in the
  // next.
  void widen_bins() {
    bins_per_second_ /= 2;
    for (size_t row = 0; row < changes_.size(); row += row_size_) {
      for (size_t doing = 0; doing < Timeline::doings; ++doing) {
        auto cell = [&](size_t bin) -> double& { return changes_[row + bin * Timeline::doings + doing]; };
        double carried = 0;
        for (size_t bin = 0; bin <= bins_; bin += 2) {
          double even = std::exchange(cell(bin), 0);
          double half = std::exchange(cell(bin + 1), 0) / 2;
          cell(bin / 2) = std::exchange(carried, half) + even + half;
        }
      }
    }
  }

  Rank ranks_;
  int row_shift_ = 0;
  size_t bins_ = 0;
  size_t row_size_ = 0;
  double bins_per_second_ = 0;
  std::vector<double> changes_;
};

class TimelineTracer : public TimelineObserver {
 public:
  TimelineTracer(Rank ranks, Places& places, const Focus& focus)
      : places_(places),
        asked_(focus),
        radius_(ranks),
        ranks_(ranks),
        timeline_{.exact_end = INFINITY},
        overview_(ranks) {}

  void action_began(Rank rank, uint64_t /*index*/, const Action& action, double /*time*/) override {
    if (!is_exact(rank)) return;
    RankState& state = ranks_[rank];
    state.in_call = action.kind != Kind::compute && action.kind != Kind::sleep;
    if (state.in_call) enter(rank, places_.find(action.site, call_name(action)));
  }

  void segment(const Segment& segment) override {
    if (segment.track >= ranks_.size()) return;
    timeline_.end = std::max(timeline_.end, segment.end);
    if (!shrunk_ && segment.cause != nullptr && segment.ready - segment.begin > focus_.waited)
      focus_ = {segment.rank, segment.cause->rank, (segment.begin + segment.ready) / 2,
                segment.ready - segment.begin};
    bool computes = segment.activity == Activity::compute || segment.activity == Activity::sleep;
    double ready = segment.activity == Activity::blocked ? segment.ready : segment.begin;
    if (ready > segment.begin) add(segment.rank, Timeline::waiting, segment.begin, ready);
    if (segment.end > ready)
      add(segment.rank, computes ? Timeline::compute : Timeline::transfer, ready, segment.end);
  }

  void delivered(const Message& message, uint64_t /*action*/, double time) override {
    Timeline::Arrow arrow{message.sender.time, message.traffic == Traffic::one_sided ? message.end : time,
                          message.sender.rank, message.receiver.rank,
                          message.bytes,       message.traffic == Traffic::collective};
    if (!is_exact(arrow)) return;
    timeline_.arrows.push_back(arrow);
    make_room();
  }

  Timeline conclude() override {
    for (Rank rank = 0; rank < std::ssize(ranks_); ++rank) enter(rank, Places::program_end);
    for (Rank rank = 0; rank < std::ssize(ranks_); ++rank)
      if (is_exact(rank)) timeline_.exact_ranks.push_back(rank);
    timeline_.exact_end = std::min(timeline_.exact_end, timeline_.end);
    timeline_.exact_begin = std::min(timeline_.exact_begin, timeline_.end);
    if (shrunk_) overview_.put_into(timeline_);
    std::ranges::sort(timeline_.states, {},
                      [](const auto& state) { return std::pair(state.rank, state.begin); });
    std::ranges::sort(timeline_.arrows, {}, &Timeline::Arrow::begin);
    return std::move(timeline_);
  }

 private:
  struct RankState {
    PlaceId place = Places::program_end;
    bool in_call = false;
    // Compute, until the call after it is known.
    double held_begin = 0;
    double held_end = 0;
  };

  bool is_exact(Rank rank) const {
    return std::abs(rank - focus_.rank) <= radius_ || std::abs(rank - focus_.other_rank) <= radius_;
  }
  bool in_window(double begin, double end) const {
    return end >= timeline_.exact_begin && begin <= timeline_.exact_end;
  }
  bool is_exact(const Timeline::State& state) const {
    return is_exact(state.rank) && in_window(state.begin, state.end);
  }
  bool is_exact(const Timeline::Arrow& arrow) const {
    return !arrows_given_up_ && is_exact(arrow.source) && is_exact(arrow.destination) &&
           in_window(arrow.begin, arrow.end);
  }

  void enter(Rank rank, PlaceId place) {
    RankState& state = ranks_[rank];
    if (state.held_end > state.held_begin)
      keep({state.held_begin, state.held_end, rank, place, Timeline::compute, false});
    state = {place, true};
  }

  void add(Rank rank, Timeline::Doing doing, double begin, double end) {
    overview_.add(rank, doing, begin, end);
    if (!is_exact(rank)) return;
    RankState& state = ranks_[rank];
    if (!state.in_call && doing == Timeline::compute) {
      if (state.held_end == state.held_begin) state.held_begin = begin;
      state.held_end = end;
      return;
    }
    if (!state.in_call) enter(rank, Places::program_end);
    keep({begin, end, rank, state.place, doing});
  }

  void keep(const Timeline::State& state) {
    if (!is_exact(state)) return;
    timeline_.states.push_back(state);
    make_room();
  }

  void make_room() {
    while (timeline_.states.size() + timeline_.arrows.size() > asked_.most_events) {
      shrunk_ = true;
      if (asked_.ranks) std::tie(focus_.rank, focus_.other_rank) = *asked_.ranks;
      focus_.time = asked_.time.value_or(focus_.time);
      double& begin = timeline_.exact_begin;
      double& end = timeline_.exact_end;
      if (radius_ > least_radius) {
        radius_ = std::max(least_radius, radius_ / 2);
      } else if (std::isinf(end)) {
        end = focus_.time + std::max(focus_.time, timeline_.end);
      } else if (end - begin > 1e-12 * end) {
        begin += (focus_.time - begin) / 4;
        end -= (end - focus_.time) / 4;
      } else if (std::exchange(arrows_given_up_, true)) {
        // Even one instant has too many states.
        timeline_.states.pop_back();
      }
      std::erase_if(timeline_.states, [&](const auto& state) { return !is_exact(state); });
      std::erase_if(timeline_.arrows, [&](const auto& arrow) { return !is_exact(arrow); });
    }
  }

  Places& places_;
  Focus asked_;
  struct {
    Rank rank = 0;
    Rank other_rank = 0;
    double time = 0;
    double waited = 0;
  } focus_;
  Rank radius_;
  bool shrunk_ = false;
  bool arrows_given_up_ = false;
  std::vector<RankState> ranks_;
  Timeline timeline_;
  Overview overview_;
};

}  // namespace

std::unique_ptr<TimelineObserver> observe_timeline(Rank ranks, Places& places, const Focus& focus) {
  return std::make_unique<TimelineTracer>(ranks, places, focus);
}

}  // namespace ti::report
