#include "replay/shortcuts/steps.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace ti::shortcuts {
namespace {

// No cut fits in fewer.
constexpr uint64_t least_turns = 10;

// A rank's loops with many turns.
struct Outline {
  std::vector<Loop> of_calls;  // Whatever the compute.
  std::vector<Loop> exact;
  uint64_t actions = 0;
};

// An estimate's rounding is no change of compute. This keeps a value to a part in 4,000.
uint64_t coarse(double value) { return std::bit_cast<uint64_t>(value) >> 40; }

class Outliner {
 public:
  Outliner(const Trace& trace, ComputeSource compute) : trace_(trace), compute_(compute) {}

  Outline of(Rank rank, Bookmarks& bookmarks) {
    Outline outline;
    if (std::optional<std::vector<Loop>> known = trace_.loops_of(rank)) {
      outline.actions = known->empty() ? 0 : known->back().end();
      keep(rank, *known, *known, outline);
      return outline;
    }
    if (reader_ == nullptr) reader_ = trace_.read_all(repeated_later_);
    while (reader_->skim(rank, batch_)) {
      for (const Gist& gist : batch_.gists()) add(gist);
      bookmarks.pass(*reader_, rank, outline.actions += batch_.actions());
    }
    finish(rank, 0, outline);
    // A small window is searched sooner. A corner of a grid has a quarter of the calls of its middle.
    constexpr size_t room = 8;
    if (rank == 0) calls_ = exact_ = LoopFinder(room * longest_turn_);
    return outline;
  }

 private:
  TI_INLINE void add(const Gist& gist) {
    if (gist.computes) {
      calls_.add(0);
      double amount = compute_ == ComputeSource::count ? 0 : gist.compute.amount;
      exact_.add(add_to_hash(coarse(amount) << 24 | coarse(gist.compute.uncounted),
                             coarse(static_cast<double>(gist.compute.work))));
    }
    if (!gist.has_other()) return;
    calls_.add(gist.other.hash);
    exact_.add(gist.other.hash);
  }

  // Keeps the loops in what has been added, which began with action number `first`.
  void finish(Rank rank, uint64_t first, Outline& outline) {
    std::array found = {calls_.finish(), exact_.finish()};
    for (std::vector<Loop>& loops : found)
      for (Loop& loop : loops) loop.first += first;
    keep(rank, found[0], found[1], outline);
  }

  // A loop of few long turns may hold one of many.
  void keep(Rank rank, const std::vector<Loop>& of_calls, const std::vector<Loop>& exact, Outline& outline) {
    constexpr uint64_t long_turn = 20 * least_turns;
    std::ranges::copy_if(exact, std::back_inserter(outline.exact),
                         [](const Loop& loop) { return loop.turns >= least_turns; });
    std::unique_ptr<Reader> again;
    uint64_t position = 0;
    for (const Loop& loop : of_calls) {
      longest_turn_ = std::max<size_t>(longest_turn_, loop.length);
      if (loop.turns >= least_turns) outline.of_calls.push_back(loop);
      if (loop.turns >= least_turns || loop.length < long_turn) continue;
      if (again == nullptr) again = trace_.read(rank, rank + 1, repeated_later_);
      again->skip(rank, loop.first - std::exchange(position, loop.end()));
      std::erase_if(outline.exact,
                    [&](const Loop& inner) { return inner.first >= loop.first && inner.first < loop.end(); });
      for (uint64_t turn = 0; turn < loop.turns; ++turn) {
        Action action;
        for (uint64_t left = loop.length; left > 0 && again->next(rank, action); --left)
          add(gist_of(action, true));
        finish(rank, loop.first + turn * loop.length, outline);
      }
    }
  }

  const Trace& trace_;
  ComputeSource compute_;
  Warnings repeated_later_;
  std::unique_ptr<Reader> reader_;
  Batch batch_{true};
  size_t longest_turn_ = 64;
  LoopFinder calls_;
  LoopFinder exact_;
};

// Ranks differ in their lesser loops, such as one over all others at the root.
void keep_largest(std::vector<Loop>& loops, size_t count) {
  std::ranges::sort(loops, {},
                    [](const Loop& loop) { return std::pair(loop.first - loop.end(), loop.first); });
  loops.resize(count);
  std::ranges::sort(loops, {}, &Loop::first);
}

// Steps `first` to `end` - 1 repeat after `period`.
struct Run {
  uint64_t first;
  uint64_t end;
  uint64_t period;
};

// Those of one rank, in a loop that is `steps`.
std::vector<Run> runs_in(const Loop& steps, const std::vector<Loop>& exact) {
  std::vector<Run> runs;
  for (const Loop& loop : exact) {
    uint64_t first = std::max(loop.first, steps.first);
    uint64_t end = std::min(loop.end(), steps.end());
    if (first < end)
      runs.push_back({(first - steps.first + steps.length - 1) / steps.length,
                      (end - steps.first) / steps.length,
                      std::lcm(loop.length, steps.length) / steps.length});
  }
  std::ranges::sort(runs, {}, &Run::first);
  return runs;
}

std::vector<Run> intersect(const std::vector<Run>& these, const std::vector<Run>& those) {
  std::vector<Run> both;
  for (auto a = these.begin(), b = those.begin(); a != these.end() && b != those.end();
       ++(a->end < b->end ? a : b)) {
    Run run{std::max(a->first, b->first), std::min(a->end, b->end), std::lcm(a->period, b->period)};
    if (run.first + least_turns * run.period <= run.end) both.push_back(run);
  }
  return both;
}

// Adds what repeats on all ranks in the loop with this number on each.
void add_common_runs(const std::vector<Outline>& outlines, size_t number, RepeatedSteps& result) {
  uint64_t fewest = UINT64_MAX;
  for (const Outline& outline : outlines) fewest = std::min(fewest, outline.of_calls[number].turns);
  // A rank that does more in every tenth step has a tenth of the turns.
  auto steps_of = [&](const Outline& outline) {
    const Loop& own = outline.of_calls[number];
    uint64_t turns_in_a_step = (own.turns + fewest / 2) / fewest;
    return Loop{own.first, own.length * turns_in_a_step, own.turns / turns_in_a_step};
  };
  std::vector<Run> runs = {{0, fewest, 1}};
  for (const Outline& outline : outlines) runs = intersect(runs, runs_in(steps_of(outline), outline.exact));
  for (size_t rank = 0; rank < outlines.size(); ++rank) {
    Loop steps = steps_of(outlines[rank]);
    for (const Run& run : runs)
      result.loops[rank].push_back({steps.first + run.first * steps.length, run.period * steps.length,
                                    (run.end - run.first) / run.period});
  }
}

bool makes_all_ranks_meet(const Action& action, Rank ranks) {
  using enum Collective;
  if (action.kind != Kind::collective || action.has(flag::nonblocking) || action.comm->size() != ranks)
    return false;
  Collective kind = action.collective;
  return kind == barrier ||
         ((kind == allreduce || kind == allgather || kind == alltoall) && action.send.bytes() > 0);
}

// From one turn of each of the first rank's loops.
std::vector<bool> find_meetings(const Trace& trace, const std::vector<Loop>& loops) {
  Warnings repeated_later;
  std::unique_ptr<Reader> reader = trace.read(0, 1, repeated_later);
  std::vector<bool> meetings;
  uint64_t position = 0;
  for (const Loop& loop : loops) {
    reader->skip(0, loop.first - std::exchange(position, loop.first + loop.length));
    bool meets = false;
    Action action;
    for (uint64_t left = loop.length; left > 0 && reader->next(0, action); --left)
      meets |= makes_all_ranks_meet(action, trace.info().ranks);
    meetings.push_back(meets);
  }
  return meetings;
}

class SkippingReader final : public Reader {
 public:
  using Gaps = std::vector<ShortenedTrace::Gap>;

  SkippingReader(std::unique_ptr<Reader> whole, std::span<const Gaps> gaps,
                 std::span<const Bookmarks> bookmarks, Rank first, Warnings& warnings)
      : whole_(std::move(whole)),
        gaps_(gaps),
        bookmarks_(bookmarks),
        first_(first),
        warnings_(warnings),
        places_(gaps.size()) {}

  bool next(Rank rank, Action& action) override {
    Place& place = places_[rank - first_];
    const Gaps& gaps = gaps_[rank - first_];
    if (place.next_gap < gaps.size() && gaps[place.next_gap].at == place.read)
      leave_out(rank, place, gaps[place.next_gap++].length);
    ++place.read;
    return reader_at(place).next(rank, action);
  }
  void expect_soon(Rank rank) const override { whole_->expect_soon(rank); }
  void expect_next(Rank rank) const override { whole_->expect_next(rank); }
  double progress() const override { return whole_->progress(); }

 private:
  struct Place {
    uint64_t read = 0;
    uint64_t skipped = 0;
    size_t next_gap = 0;
    std::unique_ptr<Reader> own;  // Once it has jumped.
  };

  Reader& reader_at(const Place& place) const { return place.own != nullptr ? *place.own : *whole_; }

  void leave_out(Rank rank, Place& place, uint64_t actions) {
    uint64_t from = place.read + std::exchange(place.skipped, place.skipped + actions);
    if (std::unique_ptr<Reader> ahead = bookmarks_[rank].jump(rank, from, from + actions, warnings_))
      place.own = std::move(ahead);
    else
      reader_at(place).skip(rank, actions);
  }

  std::unique_ptr<Reader> whole_;
  std::span<const Gaps> gaps_;
  std::span<const Bookmarks> bookmarks_;  // Of all ranks.
  Rank first_;
  Warnings& warnings_;
  std::vector<Place> places_;
};

}  // namespace

RepeatedSteps find_repeated_steps(const Trace& trace, ComputeSource compute) {
  constexpr uint64_t lesser = 100;  // A loop with less than this part of a rank's actions.
  RepeatedSteps result;
  std::vector<Outline> outlines;
  size_t loops = SIZE_MAX;
  Outliner outliner(trace, compute);
  for (Rank rank = 0; rank < trace.info().ranks; ++rank) {
    Outline& outline =
        outlines.emplace_back(outliner.of(rank, result.bookmarks.emplace_back(trace.info().ranks)));
    loops = std::min<size_t>(loops, std::ranges::count_if(outline.of_calls, [&](const Loop& loop) {
                               return lesser * loop.length * loop.turns >= outline.actions;
                             }));
    if (loops == 0 || outline.exact.empty()) return {};
    result.actions += outline.actions;
  }
  for (Outline& outline : outlines) keep_largest(outline.of_calls, loops);
  result.loops.resize(outlines.size());
  for (size_t number = 0; number < loops && !outlines.empty(); ++number)
    add_common_runs(outlines, number, result);
  if (!outlines.empty()) result.ranks_meet = find_meetings(trace, result.loops[0]);
  return result;
}

ShortenedTrace::ShortenedTrace(const Trace& whole, const RepeatedSteps& steps, const CutShape& shape)
    : whole_(whole), bookmarks_(steps.bookmarks), gaps_(whole.info().ranks), marks_(whole.info().ranks) {
  for (size_t rank = 0; rank < steps.loops.size(); ++rank) {
    uint64_t skipped = 0;
    for (size_t number = 0; number < steps.ranks_meet.size(); ++number) {
      const Loop& loop = steps.loops[rank][number];
      std::optional<LoopCut> cut = shape.cut(static_cast<int64_t>(loop.turns));
      if (!cut) continue;
      auto action_at = [&](LoopCut::Mark mark) { return loop.first - skipped + cut->at[mark] * loop.length; };
      for (LoopCut::Mark mark : LoopCut::all_marks)
        marks_[rank].push_back(
            {action_at(mark), mark, {cut->window(), cut->copies, steps.ranks_meet[number]}});
      gaps_[rank].push_back({action_at(LoopCut::sample_end), cut->skipped() * loop.length});
      skipped += gaps_[rank].back().length;
    }
    skipped_actions_ += skipped;
  }
}

int64_t ShortenedTrace::times(Rank rank, uint64_t action) const {
  auto next = std::ranges::upper_bound(marks_[rank], action, {}, &engine::StepMark::action);
  return next != marks_[rank].end() && next->mark == LoopCut::sample_end ? 1 + next->cut.copies : 1;
}

std::unique_ptr<Reader> ShortenedTrace::read(Rank first, Rank end, Warnings& warnings) const {
  return std::make_unique<SkippingReader>(whole_.read(first, end, warnings),
                                          std::span(gaps_).subspan(first, end - first), bookmarks_, first,
                                          warnings);
}

}  // namespace ti::shortcuts
