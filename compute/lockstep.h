// Where all ranks go through a stretch equally often, each step is done many times over, once on each rank.
// Noise only adds, so the fastest of them say what the step takes, however much one step differs from the
// next. What is left to find is how each rank compares with that.
#pragma once

#include <array>

#include "compute/levels.h"

namespace ti::compute {

class Lockstep {
 public:
  // Ranks come one after another.
  void add(Rank rank, double value);

  // After the last value. False if the ranks are few or out of step, and then the rest is not to be used.
  bool settle(const Conditions& conditions);

  // What a step takes on the fastest ranks, less the noise.
  double fastest(uint32_t step) const { return steps_[step][0]; }
  size_t size() const { return steps_.size(); }

 private:
  void end_rank();

  std::vector<std::array<float, 2>> steps_;  // The two least values, until `settle`.
  size_t next_ = 0;
  Rank rank_ = -1;
  Rank ranks_ = 0;
  bool is_in_step_ = true;
};

}  // namespace ti::compute
