#include "compute/model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <set>

#include "support/error.h"

namespace ti::compute {
namespace {

// Each class is four times the one before.
int size_class(uint64_t work) { return (static_cast<int>(std::bit_width(work)) + 1) / 2; }

// Work for which the clock showed no time is a value like any other, so it gets the clock's least.
double counted_time(const Gist::Compute& compute) {
  return compute.work != 0 ? std::max(1.0, compute.amount - compute.uncounted) : 0;
}

bool is_part_of_polling(const Interval& interval, const Gist::Compute& compute) {
  // What it takes to go to sleep, wake up and go round the loop, also in an interpreter.
  constexpr double nanoseconds_for_a_poll = 100e3;
  constexpr double work_for_a_poll = 500;
  auto polls = static_cast<double>(interval.polls);
  return static_cast<double>(compute.work) < work_for_a_poll * polls &&
         compute.amount < std::min(nanoseconds_for_a_poll * polls, 1e9 * interval.sleep);
}

double distance(double a, double b) { return std::max(a / b, b / a); }

// A sample holds its value as a float.
bool is_usable(double value) { return value > 1e-30 && value < 1e30; }

// The program may have been built in another folder.
bool is_same_site(const Site* a, const Site* b) {
  auto is_same_line = [](const auto& one, const auto& other) {
    return one.line == other.line &&
           std::filesystem::path(one.file).filename() == std::filesystem::path(other.file).filename();
  };
  // An older recording has no callers.
  return a->call == b->call && is_same_line(*a, *b) &&
         (a->callers.empty() || b->callers.empty() ||
          std::ranges::equal(a->callers, b->callers, is_same_line));
}

}  // namespace

Model::Model(const Trace& trace) : ranks_(trace.info().ranks) {
  measure(trace);
  fit(trace.info().recorded_on.is_crowded());
  if (trace.info().recorded_on.is_crowded()) find_cold_start();
  summarise();
}

TI_INLINE void Model::add(const Key& key, Rank rank, double time, double work) {
  if (!is_usable(time / work)) return;
  auto place = numbers_.find(key);
  if (place == numbers_.end()) [[unlikely]] {
    place = numbers_.emplace(key, groups_.size()).first;
    groups_.push_back({key, Measurements(ranks_)});
  }
  Group& group = groups_[place->second];
  // Without sites, nothing says which intervals ran the same code.
  if (key.stretch.from != nullptr && key.stretch.to != nullptr) {
    group.measurements.add(rank, time / work);
    group.lockstep.add(rank, time / work);
  }
  constexpr double alike = 1.25;
  double last_work = group.last_works[0];
  if (std::ranges::count(group.last_works, work) != 0) {
    --group.votes_for_clock;
  } else if (group.count > 0 && distance(time, group.last_time) < alike) {
    double change_of_rate = distance(time / work, group.last_time / last_work) - 1;
    group.votes_for_clock += distance(time, group.last_time) - 1 < change_of_rate / 3 ? 1 : -1;
  }
  group.last_time = time;
  group.last_works = {work, last_work};
  group.count += 1;
  group.work += work;
  group.measured += time;
}

void Model::measure(const Trace& trace) {
  Warnings repeated_later;
  std::unique_ptr<Reader> reader = trace.read_all(repeated_later);
  Batch batch(false);
  for (Rank rank = 0; rank < ranks_; ++rank) {
    auto visit = [&](const Interval& interval, const Gist& gist) {
      if (gist.other.kind == Kind::sleep && interval.polls != 0)
        persistence_[interval.stretch.from] += interval.ends_polling ? 1 : -1;
      if (interval.is_empty) ++empty_intervals_[{interval.stretch, 0}];
      if (!gist.computes) return;
      const Gist::Compute& compute = gist.compute;
      double counted = counted_time(compute);
      if (counted > 0)
        add({interval.stretch, size_class(compute.work)}, rank, counted, static_cast<double>(compute.work));
      // After polls, a time is the sum over however many there happened to be.
      if (compute.amount > counted)
        add({interval.polls == 0 ? interval.stretch : Stretch{}, 0}, rank, compute.amount - counted, 1);
    };
    for (Intervals intervals; reader->skim(rank, batch);) intervals.walk(batch.gists(), visit);
  }
}

TI_INLINE double Model::Group::denoise(Rank rank, uint32_t step, double value, double operations) const {
  if (is_in_step && step >= lockstep.size()) return value;
  double unit = is_in_step ? lockstep.fastest(step) : 1;
  std::optional<double> level = levels.level_of(rank, is_in_step ? value / unit : value, unit * operations);
  return level ? *level * unit * share_timed : value;
}

// A brief stretch sometimes shows no time at all. It runs the same code then, so the steps still repeat.
void Model::Group::spread_over(double empty_intervals) {
  constexpr double rare = 20;
  fills_empty = levels.main() && is_brief() && empty_intervals < rare * count;
  if (fills_empty) share_timed = count / (count + empty_intervals);
}

void Model::fit(bool is_crowded) {
  // The size of work that took most time gives the stretch its usual rate.
  std::vector<size_t> order(groups_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(-groups_[i].measured, i); });
  tsl::robin_map<Key, double, KeyHash> usual_rates;
  double deviation = 0;
  double sampled = 0;
  for (size_t i : order) {
    Group& group = groups_[i];
    std::vector<Measurements::Sample> samples = group.measurements.take();
    if (group.follows_clock()) samples.clear();
    bool is_rate = group.key.size != 0;
    auto usual = usual_rates.find({group.key.stretch, 0});
    Conditions conditions{is_crowded, is_rate, group.mean_work()};
    // On cores of their own, timed ranks differ by so little noise that levels find it all.
    group.is_in_step =
        !samples.empty() && (is_crowded || is_rate) && group.lockstep.settle(conditions) && !group.is_brief();
    // A few steps of a rare size say less than the stretch's usual rate.
    constexpr size_t few_steps = 16;
    if (is_rate && usual != usual_rates.end() && group.lockstep.size() < few_steps) group.is_in_step = false;
    if (group.is_in_step) {
      // Short steps are the noisiest, and matter least.
      std::vector<Measurements::Sample> ratios;
      for (Measurements::Sample sample : samples) {
        double fastest = group.lockstep.fastest(sample.step);
        sample.value /= static_cast<float>(fastest);
        if (fastest > group.measured / group.work / 8) ratios.push_back(sample);
      }
      conditions.typical_work = group.measured / group.count;
      if (!ratios.empty()) group.levels = Levels(std::move(ratios), conditions, std::nullopt);
    } else if (!samples.empty()) {
      group.levels =
          Levels(samples, conditions,
                 is_rate && usual != usual_rates.end() ? std::optional(usual->second) : std::nullopt);
    }

    double before = 0;
    double after = 0;
    double moved = 0;
    for (const Measurements::Sample& sample : samples) {
      double truth = group.denoise(sample.rank, sample.step, sample.value, group.mean_work());
      before += double{sample.weight} * sample.value;
      after += sample.weight * truth;
      moved += sample.weight * std::abs(truth - sample.value);
    }
    group.estimated = samples.empty() ? group.measured : group.measured * after / before;
    if (auto empty = empty_intervals_.find(group.key); empty != empty_intervals_.end())
      group.spread_over(empty->second);
    if (is_rate && group.levels.main())
      usual_rates.try_emplace({group.key.stretch, 0}, group.is_in_step ? group.rate() : *group.levels.main());
    if (!samples.empty()) deviation += group.measured * moved / before;
    sampled += group.measured;
  }
  summary_.noise = sampled > 0 ? deviation / sampled : 0;
}

// No prefetch reaches the instruction cache or the branch predictor. What they cost shows in the briefest
// stretch of the program's loops, if that does next to nothing.
void Model::find_cold_start() {
  constexpr double next_to_nothing = 400;
  constexpr double repeats = 8;
  double briefest = INFINITY;
  for (const Group& group : groups_)
    if (group.levels.main() && group.count >= repeats * ranks_)
      briefest = std::min(briefest, group.estimated / group.count);
  cold_start_ = briefest < next_to_nothing ? briefest : 0;
}

void Model::summarise() {
  double counted = 0;
  double timed = 0;
  summary_.work = 0;
  for (const Group& group : groups_) {
    (group.key.size != 0 ? counted : timed) += group.estimated * group.factor;
    if (group.key.size != 0) summary_.work += group.work;
  }
  summary_.work_rate = counted > 0 ? summary_.work / (counted * 1e-9) : 0;
  summary_.timed_share = counted > 0 ? timed / (counted + timed) : 1;
}

// With fewer ranks a program skips some calls, so the same code may lie between other sites.
const Model::Group* Model::counterpart_of(const Group& wanted) const {
  constexpr double same_work = 1.5;
  constexpr double other_ends = 4;  // As bad as this much difference in the size of work.
  const Group* best = nullptr;
  double least = INFINITY;
  for (const Group& group : groups_) {
    Stretch ours = group.key.stretch;
    if (group.key.size == 0 || ours.from == nullptr || ours.to == nullptr) continue;
    int shared = int{is_same_site(ours.from, wanted.key.stretch.from)} +
                 int{is_same_site(ours.to, wanted.key.stretch.to)};
    double apart = distance(group.mean_work(), wanted.mean_work());
    if (shared == 0 || (shared == 1 && apart > same_work)) continue;
    if (double doubt = apart * (shared == 1 ? other_ends : 1); doubt < least) {
      least = doubt;
      best = &group;
    }
  }
  return best;
}

void Model::adopt_rates(const Model& other, const std::string& name) {
  if (summary_.work == 0 || other.summary_.work == 0)
    throw InputError(std::string("--rates-from needs counted work, and ") +
                     (summary_.work == 0 ? "the trace to replay" : name) +
                     " has none; build the program with ticc, ticxx or tifort");
  double before = 0;
  double after = 0;
  std::vector<Group*> unmatched;
  std::set<const Group*> used;
  for (Group& group : groups_) {
    bool has_rate =
        group.key.size != 0 && group.key.stretch.from != nullptr && group.key.stretch.to != nullptr;
    const Group* theirs = has_rate ? other.counterpart_of(group) : nullptr;
    if (theirs == nullptr) {
      unmatched.push_back(&group);
      continue;
    }
    used.insert(theirs);
    group.factor = theirs->rate() / group.rate();
    before += group.estimated;
    after += group.estimated * group.factor;
  }
  if (before == 0)
    throw InputError(name, 0,
                     "this recording shares no call site with the trace to replay; --rates-from needs one of "
                     "the same program");
  // The rest is mostly the same code, cut up by other calls. Failing that, it changes as the matched code
  // does.
  auto rest_of = [](const Model& model, auto is_rest) {
    std::pair<double, double> time_and_work;
    for (const Group& group : model.groups_) {
      if (group.key.size == 0 || !is_rest(group)) continue;
      time_and_work.first += group.estimated / model.ranks_;
      time_and_work.second += group.work / model.ranks_;
    }
    return time_and_work;
  };
  auto [our_time, our_work] =
      rest_of(*this, [&](const Group& group) { return std::ranges::binary_search(unmatched, &group); });
  auto [their_time, their_work] = rest_of(other, [&](const Group& group) { return !used.contains(&group); });
  bool is_same_code = our_work > 0 && their_work > our_work / 4;
  timed_factor_ = is_same_code ? their_time / their_work / (our_time / our_work) : after / before;
  double rest = 0;
  for (Group* group : unmatched) {
    group->factor = timed_factor_;
    rest += group->estimated;
  }
  cold_start_ = 0;
  summary_.rates_from = name;
  summary_.adopted_share = before / (before + rest);
  summary_.noise = other.summary_.noise;
  summarise();
}

// A loop that sleeps between its polls, until one finds something, is a way to wait.
bool Model::backs_off(const Interval& interval) const {
  if (interval.polls == 0 || interval.sleep == 0) return false;
  auto found = persistence_.find(interval.stretch.from);
  return found != persistence_.end() && found->second >= 0;
}

TI_INLINE double Model::time_of(const Key& key, Rank rank, Place& place, double time, double work) const {
  double value = time / work;
  auto found = is_usable(value) ? numbers_.find(key) : numbers_.end();
  if (found == numbers_.end()) return time * timed_factor_;
  const Group& group = groups_[found->second];
  uint32_t step = group.is_in_step ? place.visits[static_cast<uint32_t>(found->second)]++ : 0;
  double truth = group.denoise(rank, step, value, work);
  return (truth == value ? time : truth * work) * group.factor;
}

bool Model::fill(Rank rank, const Stretch& stretch, Gist::Compute& compute) const {
  auto found = numbers_.find({stretch, 0});
  if (found == numbers_.end() || !groups_[found->second].fills_empty) return false;
  const Group& group = groups_[found->second];
  compute = {std::max(0.0, group.denoise(rank, 0, *group.levels.main(), 1) * group.factor - cold_start_)};
  return true;
}

TI_INLINE void Model::apply(Rank rank, Place& place, const Interval& interval, Gist::Compute& compute) const {
  double counted = counted_time(compute);
  double timed = std::max(0.0, compute.amount - counted);
  if (counted > 0)
    counted = time_of({interval.stretch, size_class(compute.work)}, rank, place, counted,
                      static_cast<double>(compute.work));
  if (timed > 0)
    timed = time_of({interval.polls == 0 ? interval.stretch : Stretch{}, 0}, rank, place, timed, 1);
  compute.amount = std::max(0.0, counted + timed - cold_start_);
  if (compute.uncounted != 0) compute.uncounted = std::min(timed, compute.amount);
}

void Model::apply(Rank rank, Place& place, std::span<Gist> gists) const {
  place.intervals.walk(gists, [&](const Interval& interval, Gist& gist) {
    if (interval.is_empty) {
      gist.computes = fill(rank, interval.stretch, gist.compute);
      return;
    }
    bool is_waiting = backs_off(interval);
    if (is_waiting && gist.other.kind == Kind::sleep) gist.other = {.kind = Kind::sleep};
    if (is_waiting && is_part_of_polling(interval, gist.compute))
      gist.compute = {.work = gist.compute.work};
    else if (gist.computes)
      apply(rank, place, interval, gist.compute);
  });
}

}  // namespace ti::compute
