#include "compute/levels.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <span>

namespace ti::compute {
namespace {

using Sample = Measurements::Sample;
using Samples = std::span<const Sample>;

constexpr size_t samples_in_all = 16384;
constexpr size_t least_for_a_rank = 16;

constexpr double widest_uncrowded = 1.5;  // In place of full_width.
// The nanoseconds by which any interval varies, from reading the clock and from a miss in the cache.
constexpr double clock_noise = 200;
// Interrupts are all about as long, so below this many nanoseconds they make a peak too.
constexpr double longest_interrupt = 50e3;

// Of sorted samples. A mean keeps a quiet recording's total; on crowded cores even the median is still cold.
double location(Samples samples, bool is_crowded) {
  if (is_crowded) return samples[std::min(samples.size() / 8, 2 + samples.size() / 32)].value;
  double sum = 0;
  double weight = 0;
  for (const Sample& sample : samples) {
    sum += double{sample.value} * sample.weight;
    weight += sample.weight;
  }
  return sum / weight;
}

double width_of_noise(Samples samples, const Conditions& conditions) {
  if (conditions.is_crowded)
    return std::max(full_width, 1 + cold_code / (location(samples, true) * conditions.typical_work));
  if (conditions.is_rate) return full_width;
  std::vector<float> steps;
  for (const Sample& sample : samples)
    if (sample.change >= 0) steps.push_back(sample.change);
  if (steps.size() < 8) return 1;
  std::ranges::nth_element(steps, steps.begin() + std::ssize(steps) / 2);
  constexpr double steps_in_width = 17;  // Eight standard deviations, for normal noise.
  return std::min(widest_uncrowded, std::pow(1.0 + steps[steps.size() / 2], steps_in_width));
}

// Where most of the sorted samples are within the clock's noise, that is all that they differ by.
bool even_out_brief(std::vector<Sample>& samples, double work) {
  if (samples[samples.size() / 2].value * work > clock_noise) return false;
  std::span brief(samples.begin(),
                  std::ranges::upper_bound(samples, 2 * clock_noise / work, {}, &Sample::value));
  auto mean = static_cast<float>(location(brief, false));
  for (Sample& sample : brief) sample.value = mean;
  return true;
}

// Ranks apart by less than this factor are taken as equal. Few values prove less.
double tolerance(double width, double values) {
  return 1 + (width - 1) * (0.2 + 0.8 * std::min(1.0, 3 / values));
}

// How many values lie in any range.
class Counts {
 public:
  explicit Counts(Samples samples) : samples_(samples), before_(samples.size() + 1) {
    for (size_t i = 0; i < samples.size(); ++i) before_[i + 1] = before_[i] + samples[i].weight;
  }
  Samples within(double low, double high) const {
    return {std::ranges::lower_bound(samples_, low, {}, &Sample::value),
            std::ranges::upper_bound(samples_, std::max(low, high), {}, &Sample::value)};
  }
  double between(double low, double high) const {
    Samples part = within(low, high);
    size_t first = part.data() - samples_.data();
    return before_[first + part.size()] - before_[first];
  }
  double all() const { return before_.back(); }

 private:
  Samples samples_;
  std::vector<double> before_;
};

std::map<Rank, std::vector<Sample>> group_by_rank(Samples samples) {
  std::map<Rank, std::vector<Sample>> groups;
  for (const Sample& sample : samples) groups[sample.rank].push_back(sample);
  return groups;
}

// The most of these that one rank has.
template <class Weight>
double most_of_one_rank(Samples samples, Weight weight_of) {
  std::map<Rank, double> counts;
  double most = 0;
  for (const Sample& sample : samples)
    most = std::max(most, counts[sample.rank] += std::invoke(weight_of, sample));
  return most;
}

// How much it looks like chance which steps these values fall in: near 1 for interrupts, and near 0 if each
// step has as many of them, or most ranks have them together, or, of times, one rank has them all.
class Pattern {
 public:
  Pattern(Samples all, bool is_rate) : size_(static_cast<double>(all.size())), is_rate_(is_rate) {
    for (const Sample& sample : all) {
      ranks_.resize(std::max<size_t>(ranks_.size(), sample.turn + 1));
      ranks_[sample.turn] += 1;
    }
  }

  double randomness(Samples part) const {
    std::vector<double> hits(ranks_.size());
    for (const Sample& sample : part) hits[sample.turn] += 1;
    auto size = static_cast<double>(part.size());
    double share = size / size_;
    double spread = 0;
    double company = 0;
    int full_steps = 0;
    for (size_t turn = 0; turn < ranks_.size(); ++turn) {
      spread += std::pow(hits[turn] - share * ranks_[turn], 2);
      company += hits[turn] * (hits[turn] - 1) / std::max(1.0, ranks_[turn] - 1);
      full_steps += hits[turn] > ranks_[turn] / 2 ? 1 : 0;
    }
    // The first steps of any loop are slow on all ranks.
    if (full_steps < 3) company = 0;
    double chance = std::min(spread / size, 1 - company / size) / (1 - share);
    return is_rate_ ? chance
                    : std::min(chance, 1 - most_of_one_rank(part, [](const Sample&) { return 1; }) / size);
  }

 private:
  double size_;
  bool is_rate_;
  std::vector<double> ranks_;  // That have a value, by turn.
};

}  // namespace

Measurements::Measurements(Rank ranks)
    : most_for_a_rank_(std::max(least_for_a_rank, samples_in_all / ranks)) {}

void Measurements::end_rank() {
  std::span<Sample> own = std::span(samples_).subspan(rank_begins_);
  for (Sample& sample : own) sample.weight = static_cast<float>(seen_) / static_cast<float>(own.size());
  rank_begins_ = samples_.size();
  seen_ = 0;
}

void Measurements::sample(uint64_t place, double value) {
  auto distance = [&](double other) { return std::max(value, other) / std::min(value, other) - 1; };
  double change = seen_ == 0 ? -1 : std::min(distance(latest_[0]), distance(latest_[seen_ > 1 ? 1 : 0]));
  if (double trend = 2 * latest_[0] - latest_[1]; seen_ > 1 && trend > 0)
    change = std::min(change, distance(trend));
  if (place == seen_) samples_.emplace_back();
  samples_[rank_begins_ + place] = {static_cast<float>(value),    static_cast<float>(change),  0, rank_,
                                    static_cast<uint32_t>(place), static_cast<uint32_t>(seen_)};
}

std::vector<Sample> Measurements::take() {
  end_rank();
  return std::move(samples_);
}

Levels::Levels(std::vector<Sample> samples, const Conditions& conditions, std::optional<double> usual)
    : conditions_(conditions) {
  std::ranges::sort(samples, {},
                    [](const Sample& sample) { return std::tuple(sample.value, sample.rank, sample.turn); });
  bool is_evened = !conditions.is_crowded && even_out_brief(samples, conditions.typical_work);
  double width = is_evened ? full_width : width_of_noise(samples, conditions);
  if (width == 1) return;
  find_peaks(samples, width);
  Counts counts(samples);
  double explained = 0;
  for (const Level& level : levels_) explained += counts.between(level.low, level.high);
  const double most = conditions.is_rate ? 0.5 : 0.75;
  bool is_brief = location(samples, true) * conditions.typical_work < 3 * cold_code;
  is_regular_ = explained >= most * counts.all() || (conditions.is_crowded && is_brief);
  if (levels_.empty() && usual) {
    levels_.push_back({*usual / std::sqrt(width), *usual * std::sqrt(width), *usual});
    is_regular_ = samples.size() < 8;
  }
  set_values(samples, width, usual);
}

void Levels::find_peaks(const std::vector<Sample>& samples, double width) {
  const double prominence = conditions_.is_rate ? 1.25 : 2;
  constexpr double clear_pattern = 0.4;
  constexpr double enough_steps = 16;
  const double narrow = std::sqrt(width);
  const double steps = most_of_one_rank(samples, &Sample::weight);
  Counts counts(samples);
  struct Candidate {
    double low;
    double count;
  };
  std::vector<Candidate> candidates;
  for (size_t i = 0; i < samples.size(); ++i)
    if (double low = samples[i].value;
        candidates.empty() || low > candidates.back().low * std::pow(narrow, 0.05))
      candidates.push_back({low, counts.between(low, low * narrow)});
  bool has_many_ranks = counts.all() > 3 * steps;
  Pattern pattern(samples, conditions_.is_rate);
  double first_start = 0;
  std::map<Rank, std::vector<Sample>> by_rank = group_by_rank(samples);
  // A rank that is slow within the first level has its noise above it.
  auto is_noise_of_slow_ranks = [&](Samples part) {
    return 2 * std::ranges::count_if(part,
                                     [&](const Sample& sample) {
                                       double own = location(by_rank[sample.rank], true);
                                       return own > first_start * tolerance(width, steps) &&
                                              own < first_start * width && sample.value < own * width;
                                     }) >
           std::ssize(part);
  };
  std::ranges::sort(candidates, {}, [](const Candidate& peak) { return std::pair(-peak.count, peak.low); });

  for (auto [start, count] : candidates) {
    auto above = std::ranges::lower_bound(levels_, start, {}, &Level::high);
    double floor = above == levels_.begin() ? 0 : std::nextafter(above[-1].high, INFINITY);
    double ceiling = above == levels_.end() ? INFINITY : std::nextafter(above->low, 0.0);
    if (start * narrow > ceiling) continue;
    bool may_be_noise = conditions_.is_crowded && start > first_start && start < first_start * widest_noise;
    if (count < (levels_.empty() ? 2 : std::max(3.0, steps / (may_be_noise ? 4 : 25)))) continue;

    // The peak may be either of a core's two speeds, so the level may begin below it.
    bool needs_pattern = !levels_.empty() && (conditions_.is_crowded || conditions_.is_rate) &&
                         steps >= enough_steps && has_many_ranks;
    Level best{};
    double best_score = INFINITY;
    for (int eighths = 0; eighths <= 8; eighths += needs_pattern ? 2 : 1) {
      double low = std::max(floor, start / std::pow(narrow, eighths / 8.0));
      Level level{low, std::min((needs_pattern ? start : low) * width, ceiling)};
      double score = needs_pattern ? pattern.randomness(counts.within(level.low, level.high))
                                   : -counts.between(level.low, level.high);
      if (score < best_score) std::tie(best, best_score) = std::pair(level, score);
    }
    double below = counts.between(best.low / narrow, std::nextafter(best.low, 0.0));
    double beyond = counts.between(std::nextafter(best.high, INFINITY), best.high * narrow);
    bool is_level = count >= prominence * std::max(below, beyond);
    if (needs_pattern) {
      double apart = std::abs(start - first_start) * conditions_.typical_work;
      bool recurs = count >= steps / 2 && !conditions_.is_rate && apart > longest_interrupt;
      // Noise makes nothing faster.
      is_level = (best_score < clear_pattern && apart > 3 * cold_code) ||
                 (is_level && (start * width < first_start || recurs));
    }
    if (!is_level ||
        (needs_pattern && start > first_start && is_noise_of_slow_ranks(counts.within(best.low, best.high))))
      continue;
    if (levels_.empty()) first_start = start;
    levels_.insert(above, best);
  }
}

void Levels::set_values(const std::vector<Sample>& samples, double width, std::optional<double> usual) {
  Counts counts(samples);
  // Where a process's pages happen to lie can make the same work half as slow again, for a whole run.
  const double least_apart = conditions_.is_rate ? 1.6 : 1;
  // A rare size has too few values for its least to be as low as that of the usual one.
  const double least_change_with_size = conditions_.is_crowded ? 1.5 : 1;
  double most_time = 0;
  for (Level& level : levels_) {
    Samples own = counts.within(level.low, level.high);
    double count = counts.between(level.low, level.high);
    if (!own.empty()) level.value = location(own, conditions_.is_crowded);
    if (usual && std::max(*usual / level.value, level.value / *usual) <
                     std::max(least_change_with_size, tolerance(width, count)))
      level.value = *usual;
    if (count * level.value >= most_time) {
      most_time = count * level.value;
      main_ = level.value;
    }

    // A slow rank's values may reach beyond the level.
    double next = &level == &levels_.back() ? INFINITY : std::nextafter((&level + 1)->low, 0.0);
    double reach = is_regular_ ? std::min(next, level.high * std::sqrt(width)) : level.high;
    for (const auto& [rank, its] : group_by_rank(counts.within(level.low, reach))) {
      double value = location(its, conditions_.is_crowded);
      // On crowded cores a rank may stay long on a slow one, but one quick turn shows that it is not slow.
      double proven = conditions_.is_crowded && value > level.value ? its.front().value : value;
      if (its.size() > 1 && std::max(proven / level.value, level.value / value) >
                                std::max(least_apart, tolerance(width, static_cast<double>(its.size()))))
        level.ranks_apart.emplace_back(rank, value);
    }
  }
}

}  // namespace ti::compute
