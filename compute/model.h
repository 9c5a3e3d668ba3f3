// What one recording says about the speed of its program's code.
//
// An interval's counted part takes its work times a rate, which is learned for each stretch of code and each
// size of work. Its timed part takes its measured time, less the noise.
#pragma once

#include <tsl/robin_map.h>

#include "compute/intervals.h"
#include "compute/lockstep.h"
#include "trace/trace.h"

namespace ti::compute {

class Model {
 public:
  // Reads the whole trace once. It must outlive the model.
  explicit Model(const Trace& trace);

  // Takes the rates of another recording of the same program. Throws InputError if it is not one.
  void adopt_rates(const Model& other, const std::string& name);

  // Where one rank is.
  struct Place {
    Intervals intervals;
    tsl::robin_map<uint32_t, uint32_t> visits;  // How often it has been through each group.
  };
  // Rewrites the times of the rank's next gists, which end as a Batch does. An empty interval may get
  // compute.
  void apply(Rank rank, Place& place, std::span<Gist> gists) const;

  const ComputeEstimate& summary() const { return summary_; }

 private:
  struct Key {
    Stretch stretch;
    int size;  // A class of work; 0 for timed parts.
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const {
      auto address = [](const Site* site) { return reinterpret_cast<uintptr_t>(site); };
      return add_to_hash(address(key.stretch.from) << 20, address(key.stretch.to) + key.size) >> 16;
    }
  };

  struct Group {
    Key key;
    Measurements measurements;
    double count = 0;
    double work = 0;  // These three are totals. A timed part has one unit of work.
    double measured = 0;
    double estimated = 0;
    Lockstep lockstep;
    bool is_in_step = false;
    Levels levels;           // Of the values, or in step, of their ratios to those of the fastest ranks.
    double share_timed = 1;  // Of its intervals, if the others were empty and get the same time.
    bool fills_empty = false;
    double factor = 1;  // From this recording's speed to the adopted one.

    // A loop that runs until the clock says so does more work when it is faster. Then time is the signal.
    double last_time = 0;
    std::array<double, 2> last_works = {};  // Such a loop hardly ever repeats a count.
    int64_t votes_for_clock = 0;

    bool follows_clock() const { return votes_for_clock >= 3; }
    // Its steps differ by the clock's noise alone.
    bool is_brief() const { return measured < 1000 * count; }
    double mean_work() const { return work / count; }
    double rate() const { return estimated / work; }
    double denoise(Rank rank, uint32_t step, double value, double operations) const;
    void spread_over(double empty_intervals);
  };

  void measure(const Trace& trace);
  void add(const Key& key, Rank rank, double time, double work);
  void fit(bool is_crowded);
  void find_cold_start();
  void summarise();
  const Group* counterpart_of(const Group& group) const;
  bool backs_off(const Interval& interval) const;
  bool fill(Rank rank, const Stretch& stretch, Gist::Compute& compute) const;
  void apply(Rank rank, Place& place, const Interval& interval, Gist::Compute& compute) const;
  double time_of(const Key& key, Rank rank, Place& place, double time, double work) const;

  Rank ranks_;
  std::vector<Group> groups_;
  tsl::robin_map<Key, size_t, KeyHash> numbers_;
  tsl::robin_map<Key, double, KeyHash> empty_intervals_;
  // By the site of a run of polls: how much more often it went on until it found something than it gave up.
  tsl::robin_map<const Site*, int64_t> persistence_;
  double timed_factor_ = 1;
  double cold_start_ = 0;  // Nanoseconds that every interval has only because the cores were crowded.
  ComputeEstimate summary_;
};

}  // namespace ti::compute
