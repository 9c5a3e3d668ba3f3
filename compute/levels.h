// Tells signal from noise in the measurements of one stretch of code: its times, or its times for each
// operation.
//
// A program does few different things in one stretch, so its true values lie at a few *levels*. Noise smears
// each level upward, ever more thinly, and now and then throws a spike. So a level shows as a peak among the
// sorted values, and everything near it is given the level's value. A hot spot, or every tenth step, makes a
// peak of its own. A rank that is off a level every time keeps a value of its own for it. Values with no peak
// vary for real, and stay as measured.
#pragma once

#include <optional>
#include <utility>
#include <vector>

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
  void add(Rank rank, double value) {
    if (std::exchange(rank_, rank) != rank) end_rank();
    uint64_t place = seen_ < most_for_a_rank_ ? seen_ : random_bits(0, seen_) % (seen_ + 1);
    if (place < most_for_a_rank_) sample(place, value);
    latest_[1] = std::exchange(latest_[0], value);
    ++seen_;
  }
  std::vector<Sample> take();

 private:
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

}  // namespace ti::compute
