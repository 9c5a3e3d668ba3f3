#include "compute/lockstep.h"

#include <algorithm>
#include <cmath>

namespace ti::compute {
namespace {

constexpr Rank least_ranks = 8;
constexpr size_t most_steps = 1 << 15;  // So that memory does not follow the trace's length.
constexpr ptrdiff_t neighbours = 4;

}  // namespace

void Lockstep::end_rank() {
  is_in_step_ &= next_ == steps_.size();
  next_ = 0;
}

void Lockstep::add(Rank rank, double value) {
  if (std::exchange(rank_, rank) != rank) {
    end_rank();
    ++ranks_;
  }
  if (ranks_ == 1 && steps_.size() < most_steps) steps_.push_back({INFINITY, INFINITY});
  is_in_step_ &= next_ < steps_.size();
  if (!is_in_step_) return;
  auto& [least, second] = steps_[next_++];
  second = std::min(second, std::max(least, static_cast<float>(value)));
  least = std::min(least, static_cast<float>(value));
}

bool Lockstep::settle(const Conditions& conditions) {
  end_rank();
  if (!is_in_step_ || ranks_ < least_ranks) {
    steps_ = {};
    return false;
  }
  // The whole machine may be slow for a while. That shows as a run of steps that are all above their levels.
  auto measured = [&](uint32_t step) -> double { return steps_[step][1]; };
  Measurements series(1);
  for (uint32_t step = 0; step < size(); ++step) series.add(0, measured(step));
  Levels levels(series.take(), conditions, std::nullopt);
  std::vector<double> excess(size());
  for (uint32_t step = 0; step < size(); ++step)
    excess[step] =
        measured(step) / levels.level_of(0, measured(step), conditions.typical_work).value_or(measured(step));
  for (uint32_t step = 0; step < size(); ++step) {
    std::vector<double> around(
        excess.begin() + std::max<ptrdiff_t>(0, ptrdiff_t{step} - neighbours),
        excess.begin() + std::min(std::ssize(excess), ptrdiff_t{step} + neighbours + 1));
    auto typical = around.begin() + std::ssize(around) / 4;
    std::ranges::nth_element(around, typical);
    // A step that stands out from its neighbours on every rank is long for real.
    constexpr double stands_out = 1.25;
    double own =
        excess[step] > stands_out * std::max(1.0, *typical) && !conditions.is_rate ? *typical : excess[step];
    steps_[step][0] = static_cast<float>(measured(step) / own);
  }
  return true;
}

}  // namespace ti::compute
