// Tells signal from noise in the measurements of one stretch of code: its times, or its times for each
// operation.
//
// A program does few different things in one stretch, so its true values lie at a few *levels*. Noise smears
// each level upward, ever more thinly, and now and then throws a spike. So a level shows as a peak among the
// sorted values, and everything near it is given the level's value. A hot spot, or every tenth step, makes a
// peak of its own. A rank that is off a level every time keeps a value of its own for it. Values with no peak
// vary for real, and stay as measured.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "support/inline.h"
#include "support/random.h"
#include "trace/definitions.h"

namespace ti::compute {

// A bounded random sample of each rank's values. Ranks come one after another.
class Measurements {
 public:
  struct Sample {
    float value;
    // The share by which it is off the rank's two values before it, or their trend; negative for the first.
    float change;
    float weight;  // How many values it stands for.
    Rank rank;
    uint32_t turn;  // Its place in the rank's sample. All ranks' samples are of the same steps.
    uint32_t step;  // Its place among all the rank's values.
  };

  explicit Measurements(Rank ranks);
  TI_INLINE void add(Rank rank, double value) {
    if (std::exchange(rank_, rank) != rank) end_rank();
    uint64_t place = seen_ < most_for_a_rank_ ? seen_ : random_place(seen_);
    if (place < most_for_a_rank_) sample(place, value);
    latest_[1] = std::exchange(latest_[0], value);
    ++seen_;
  }
  std::vector<Sample> take();

 private:
  // The stretches of one step mostly ask the same, and a division takes long.
  static uint64_t random_place(uint64_t seen) {
    static thread_local std::pair<uint64_t, uint64_t> latest;
    if (latest.first != seen) latest = {seen, random_bits(0, seen) % (seen + 1)};
    return latest.second;
  }
  void end_rank();
  void sample(uint64_t place, double value);

  size_t most_for_a_rank_;
  std::vector<Sample> samples_;
  size_t rank_begins_ = 0;
  uint64_t seen_ = 0;  // Of the current rank.
  Rank rank_ = -1;
  double latest_[2] = {};
};

// The factor between a level and the highest that noise on crowded cores makes of it, but for spikes.
inline constexpr double widest_noise = 2.5;
// The factor between the least and the most that noise commonly makes of one value. A core that shares its
// execution units with a busy neighbour can lose nearly half its speed.
inline constexpr double full_width = 2;
// The nanoseconds that the first instructions after a switch may lose, however few they are.
inline constexpr double cold_code = 800;
// A spike is an interrupt or a hypervisor. What is this many nanoseconds longer, and twice as long, is not
// one.
inline constexpr double longest_spike = 200e3;
inline constexpr double longest_crowded_spike = 2e6;

struct Conditions {
  bool is_crowded = false;  // Ranks took turns on the cores, which makes far more noise, and only upward.
  bool is_rate = false;     // Counts hold the signal, so what is left in a rate is mostly noise.
  double typical_work = 1;  // From a value to nanoseconds.
};

class Levels {
 public:
  Levels() = default;
  // `usual` is the level of the same code at other sizes of work. It stands unless the data says otherwise.
  Levels(std::vector<Measurements::Sample> samples, const Conditions& conditions,
         std::optional<double> usual);

  // The true value behind one that was measured for `work` operations, unless that stays as it is.
  std::optional<double> level_of(Rank rank, double value, double work) const;
  // The level that holds most of the time.
  std::optional<double> main() const { return main_; }

 private:
  struct Level {
    double low;
    double high;
    double value;
    std::vector<std::pair<Rank, double>> ranks_apart;  // Sorted.
  };

  void find_peaks(const std::vector<Measurements::Sample>& samples, double width);
  void set_values(const std::vector<Measurements::Sample>& samples, double width,
                  std::optional<double> usual);

  Conditions conditions_;
  std::vector<Level> levels_;  // Ascending, and apart.
  std::optional<double> main_;
  bool is_regular_ = false;  // Most values are at a level, so the others are suspect.
};

// Noise decides most of these comparisons, so they are combined without branches.
TI_INLINE std::optional<double> Levels::level_of(Rank rank, double value, double work) const {
  if (levels_.empty()) return std::nullopt;
  auto rounded = static_cast<float>(value);
  const Level& level =
      std::ranges::upper_bound(levels_.begin() + 1, levels_.end(), rounded, {}, &Level::low)[-1];
  auto apart = std::ranges::lower_bound(level.ranks_apart, rank, {}, &std::pair<Rank, double>::first);
  double truth = apart != level.ranks_apart.end() && apart->first == rank ? apart->second : level.value;
  auto any = [](auto... holds) { return (int{holds} + ...) > 0; };
  // The few values just below the lowest level are the core's quickest moments.
  bool is_high_enough =
      any(rounded >= level.low, value * full_width >= level.value, (level.value - value) * work < cold_code);
  bool is_spike =
      any(value < (conditions_.is_crowded ? widest_noise : full_width) * truth,
          (value - truth) * work < (conditions_.is_crowded ? longest_crowded_spike : longest_spike));
  return is_high_enough && any(rounded <= level.high, is_regular_ && is_spike) ? std::optional(truth)
                                                                               : std::nullopt;
}

}  // namespace ti::compute
