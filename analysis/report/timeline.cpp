#include "analysis/report/timeline.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

namespace ti::report {
namespace {

using State = Timeline::State;
using Arrow = Timeline::Arrow;

constexpr Rank most_rows = 512;
constexpr size_t most_overview_cells = 384 << 10;
constexpr size_t most_bins = 16 << 10;
constexpr size_t wish_buckets = 4096;

// Each cell holds its difference to the one before, so that a long state costs no more than a short one.
class Overview {
 public:
  Overview(Rank ranks, double end) : ranks_(ranks) {
    while ((ranks - 1) >> row_shift_ >= most_rows) ++row_shift_;
    size_t rows = ((ranks - 1) >> row_shift_) + 1;
    bins_ = std::min(most_bins, most_overview_cells / rows);
    bins_per_second_ = static_cast<double>(bins_) / end;
    row_size_ = (bins_ + 2) * Timeline::doings;
    changes_.resize(rows * row_size_);
  }

  void add(Rank rank, Timeline::Doing doing, double begin, double end, double share = 1) {
    double* row = &changes_[(rank >> row_shift_) * row_size_ + doing];
    for (auto [time, sign] : {std::pair{begin, share}, {end, -share}}) {
      double position = std::min(time * bins_per_second_, static_cast<double>(bins_));
      auto bin = static_cast<int64_t>(position);
      double past = position - static_cast<double>(bin);
      row[bin * Timeline::doings] += sign * (1 - past);
      row[(bin + 1) * Timeline::doings] += sign * past;
    }
  }

  void put_into(Timeline& timeline) const {
    timeline.ranks_per_row = 1 << row_shift_;
    timeline.bins = bins_;
    timeline.bin_seconds = 1 / bins_per_second_;
    for (Rank first = 0; first < ranks_; first += timeline.ranks_per_row) {
      const double* row = &changes_[(first >> row_shift_) * row_size_];
      double scale = 255.0 / std::min(timeline.ranks_per_row, ranks_ - first);
      double busy[Timeline::doings] = {};
      for (size_t i = 0; i < bins_ * Timeline::doings; ++i) {
        double share = scale * (busy[i % Timeline::doings] += row[i]);
        timeline.overview.push_back(static_cast<uint8_t>(std::lround(std::clamp(share, 0.0, 255.0))));
      }
    }
  }

 private:
  Rank ranks_;
  int row_shift_ = 0;
  size_t bins_ = 0;
  size_t row_size_ = 0;
  double bins_per_second_ = 0;
  std::vector<double> changes_;
};

// Keeps the events of one window, by the replay's clock.
class WindowFiller {
 public:
  WindowFiller(WindowWish wish, const Stretch& stretch) : wish_(std::move(wish)), offset_(stretch.offset) {
    for (double* time :
         {&wish_.window.begin, &wish_.window.end, &wish_.core_begin, &wish_.core_end, &wish_.focus})
      *time = std::clamp(*time, stretch.begin, stretch.end) - offset_;
  }

  const Window& window() const { return wish_.window; }

  template <class Event>
  void offer(const Event& event) {
    if (!holds(event)) return;
    std::get<std::vector<Event>>(events_).push_back(event);
    auto& [states, arrows] = events_;
    while (states.size() + arrows.size() > wish_.most_events && shrink()) {
      std::erase_if(states, [&](const State& state) { return !holds(state); });
      std::erase_if(arrows, [&](const Arrow& arrow) { return !holds(arrow); });
    }
  }

  bool has_shrunk() const { return has_shrunk_; }

  void put_into(Timeline& timeline, bool with_events) const {
    auto in_time = [&](auto each) {
      each.begin += offset_;
      each.end += offset_;
      return each;
    };
    timeline.windows.push_back(in_time(wish_.window));
    if (!with_events) return;
    const auto& [states, arrows] = events_;
    std::ranges::transform(states, std::back_inserter(timeline.states), in_time);
    std::ranges::transform(arrows, std::back_inserter(timeline.arrows), in_time);
  }

 private:
  bool overlaps(double begin, double end) const {
    return end >= wish_.window.begin && begin <= wish_.window.end;
  }
  bool holds(const State& state) const {
    return overlaps(state.begin, state.end) && wish_.window.holds(state.rank);
  }
  bool holds(const Arrow& arrow) const {
    return overlaps(arrow.begin, arrow.end) &&
           (wish_.window.holds(arrow.source) || wish_.window.holds(arrow.destination));
  }

  bool shrink() {
    has_shrunk_ = true;
    Window& window = wish_.window;
    auto close_in = [&](double begin, double end) {
      window.begin += std::max(0.0, begin - window.begin) / 4;
      window.end -= std::max(0.0, window.end - end) / 4;
    };
    double seconds = window.end - window.begin;
    if (seconds > 1.1 * (wish_.core_end - wish_.core_begin) + 1e-12 * window.end)
      close_in(wish_.core_begin, wish_.core_end);
    else if (window.radius > wish_.least_radius)
      window.radius = std::max(wish_.least_radius, window.radius * 3 / 4);
    else if (seconds > 1e-12 * window.end)
      close_in(wish_.focus, wish_.focus);
    else if (!window.centres.empty())
      window.centres.pop_back();  // Even one instant has too many.
    else
      return false;
    return true;
  }

  WindowWish wish_;
  double offset_;
  bool has_shrunk_ = false;
  std::tuple<std::vector<State>, std::vector<Arrow>> events_;
};

class TimelineTracer : public Observer {
 public:
  TimelineTracer(Rank ranks, std::optional<int32_t> phase, Explanation& run,
                 const std::vector<WindowWish>& wishes)
      : places_(run.places),
        has_shortcuts_(run.shortcuts != nullptr),
        phase_(phase),
        ranks_(ranks, {.in_phase = !phase}),
        timeline_{.end = std::max(run.end(), 1e-9), .phase_begin = std::max(run.end(), 1e-9)},
        last_clock_(timeline_.end - run.folds.offset_at(INFINITY)),
        overview_(ranks, timeline_.end) {
    for (const WindowWish& wish : wishes) {
      const Window& window = fillers_.emplace_back(wish, run.folds.stretch_at(wish.focus)).window();
      size_t first = bucket_of(window.begin);
      for (size_t bucket = first; bucket <= bucket_of(window.end); ++bucket)
        buckets_[bucket].push_back({fillers_.size() - 1, bucket == first});
    }
  }

  void action_began(Rank rank, uint64_t /*index*/, const Action& action, double /*time*/) override {
    RankState& state = ranks_[rank];
    state.in_call = is_call(action);
    if (state.in_call)
      enter(rank, places_.find(action.site, call_name(action)));
    else
      state.work = places_.find_work(action);
    if (action.kind == Kind::phase && phase_) state.in_phase = action.level == *phase_;
  }

  void sample_began(Rank rank, int64_t /*copies*/, double /*time*/) override {
    ranks_[rank].samples.emplace_back();
  }
  void sample_ended(Rank rank, int64_t copies, double time) override {
    RankState& state = ranks_[rank];
    auto sample = state.samples.back();
    state.samples.pop_back();
    double length = std::accumulate(sample.begin(), sample.end(), 0.0);
    double begin = time + state.offset;
    state.offset += static_cast<double>(copies) * length;
    for (uint8_t doing = 0; doing < Timeline::doings; ++doing) {
      if (sample[doing] == 0) continue;
      overview_.add(rank, static_cast<Timeline::Doing>(doing), begin, time + state.offset,
                    sample[doing] / length);
      if (!state.samples.empty())
        state.samples.back()[doing] += static_cast<double>(1 + copies) * sample[doing];
    }
  }

  void segment(const Segment& segment) override {
    if (segment.track >= ranks_.size()) return;
    bool computes = segment.activity == Activity::compute || segment.activity == Activity::sleep;
    double ready = segment.activity == Activity::blocked ? segment.ready : segment.begin;
    if (ready > segment.begin) add(segment.rank, Timeline::waiting, segment.begin, ready);
    if (segment.end > ready)
      add(segment.rank, computes ? Timeline::compute : Timeline::transfer, ready, segment.end);
  }

  void delivered(const Message& message, uint64_t /*action*/, double time) override {
    const Endpoint& sender = message.sender;
    const Endpoint& receiver = message.receiver;
    offer(Arrow{sender.time, message.traffic == Traffic::one_sided ? message.end : time, sender.rank,
                receiver.rank, places_.find(sender.site, sender.call),
                message.traffic == Traffic::point_to_point ? ranks_[receiver.rank].place
                                                           : places_.find(receiver.site, receiver.call),
                message.bytes, ++arrows_, message.traffic == Traffic::collective});
  }

  Timeline conclude() {
    for (Rank rank = 0; rank < std::ssize(ranks_); ++rank) enter(rank, Places::program_end);
    bool has_shrunk = has_shortcuts_ || fillers_[0].has_shrunk();
    if (has_shrunk) overview_.put_into(timeline_);
    for (const WindowFiller& filler : fillers_)
      filler.put_into(timeline_, has_shrunk || &filler == fillers_.data());
    sort_without_repeats(timeline_.states,
                         [](const State& state) { return std::pair(state.rank, state.begin); });
    sort_without_repeats(timeline_.arrows,
                         [](const Arrow& arrow) { return std::pair(arrow.begin, arrow.number); });
    return std::move(timeline_);
  }

 private:
  struct RankState {
    PlaceId place = Places::program_end;
    PlaceId work = Places::unknown_work;
    bool in_call = false;
    bool in_phase = true;
    // Compute, until the call after it is known.
    double held_begin = 0;
    double held_end = 0;
    WorkShares held;
    // What its clock lacks, and how it spends the samples that it is in.
    double offset = 0;
    std::vector<std::array<double, Timeline::doings>> samples;
  };
  struct BucketEntry {
    size_t filler = 0;
    bool is_first = false;  // Of the filler's buckets.
  };

  template <class Event, class Key>
  static void sort_without_repeats(std::vector<Event>& events, Key key) {
    std::ranges::sort(events, {}, key);
    events.erase(std::ranges::unique(events, {}, key).begin(), events.end());
  }

  size_t bucket_of(double time) const {
    return static_cast<size_t>(std::clamp(time / last_clock_ * wish_buckets, 0.0, wish_buckets - 1.0));
  }

  template <class Event>
  void offer(const Event& event) {
    size_t first = bucket_of(event.begin);
    for (size_t bucket = first, last = bucket_of(event.end); bucket <= last; ++bucket)
      for (auto [filler, is_first] : buckets_[bucket])
        if (is_first || bucket == first) fillers_[filler].offer(event);
  }

  void enter(Rank rank, PlaceId place) {
    RankState& state = ranks_[rank];
    if (state.held.total() > 0)
      offer(State{state.held_begin, state.held_end, rank, place,
                  state.in_phase ? Timeline::compute : Timeline::outside_phase, false,
                  std::exchange(state.held, {}).most()});
    state.place = place;
    state.in_call = true;
  }

  void add(Rank rank, Timeline::Doing doing, double begin, double end) {
    RankState& state = ranks_[rank];
    Timeline::Doing shown = state.in_phase ? doing : Timeline::outside_phase;
    overview_.add(rank, shown, begin + state.offset, end + state.offset);
    if (!state.samples.empty()) state.samples.back()[shown] += end - begin;
    if (state.in_phase) {
      timeline_.phase_begin = std::min(timeline_.phase_begin, begin + state.offset);
      timeline_.phase_end = std::max(timeline_.phase_end, end + state.offset);
    }
    if (!state.in_call && doing == Timeline::compute) {
      if (state.held.total() == 0) state.held_begin = begin;
      state.held_end = end;
      return state.held.add(state.work, end - begin);
    }
    if (!state.in_call) enter(rank, Places::program_end);
    offer(State{begin, end, rank, state.place, shown});
  }

  Places& places_;
  bool has_shortcuts_;
  std::optional<int32_t> phase_;
  std::vector<RankState> ranks_;
  Timeline timeline_;
  double last_clock_;
  Overview overview_;
  uint64_t arrows_ = 0;
  std::vector<WindowFiller> fillers_;
  // Which of them an event may concern, by its time.
  std::vector<std::vector<BucketEntry>> buckets_{wish_buckets};
};

}  // namespace

bool Window::holds(Rank rank) const {
  return std::ranges::any_of(centres, [&](Rank centre) { return std::abs(rank - centre) <= radius; });
}

std::vector<Rank> Window::ranks(Rank count) const {
  std::set<Rank> all;
  for (Rank centre : centres)
    for (Rank rank = std::max(0, centre - radius); rank <= std::min(count - 1, centre + radius); ++rank)
      all.insert(rank);
  return {all.begin(), all.end()};
}

Timeline trace_timeline(const Trace& trace, const Scenario& scenario, Explanation& run,
                        const std::vector<WindowWish>& wishes) {
  TimelineTracer tracer(trace.info().ranks, scenario.options.phase, run, wishes);
  Warnings repeated;
  replay(trace, scenario, repeated, {.observer = &tracer, .shortcuts = run.shortcuts.get()});
  return tracer.conclude();
}

}  // namespace ti::report
