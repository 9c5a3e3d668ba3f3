// How a quantity follows the ranks, their grid and the problem's size, from a few measurements of it.
//
// A law has one or two terms, such as 1/p, log p or the inverse of some extents. Each candidate is fitted
// without each measurement in turn and judged by how well it predicts that one, and the plainest good one
// wins.
#pragma once

#include <string>
#include <vector>

#include "scale/grid.h"

namespace ti::scale {

struct Setting {
  Grid grid;
  double size = 1;
};

struct Sample {
  Setting setting;
  double value = 0;
};

struct Estimate {
  double value = 1;
  double low = 1;
  double high = 1;
};

struct Term {
  double power = 0;  // Of the ranks.
  bool has_logarithm = false;
  Axes axes = 0;
  double power_of_extents = 0;  // Of the ranks along `axes`.
  int power_of_size = 0;
  double oddity = 1;  // How much better it must predict than a constant.

  double at(const Setting& setting) const;
};

// (factors . terms) ^ power
struct Formula {
  std::array<Term, 2> terms;
  int count = 1;
  int power = 1;
  std::array<double, 2> factors = {1, 0};

  double at(const Setting& setting) const;
};

struct Prior {
  double noise = 0.005;   // Of a measurement, as a share.
  Axes shared_along = 0;  // The axes that probably divide the quantity, if any do. 0 for all.
};

class Law {
 public:
  Law() = default;
  // The last sample is the nearest to what will be asked. There is at least one.
  Law(std::vector<Sample> samples, const Prior& prior);

  // The range is over the formulas that the samples cannot tell apart.
  Estimate at(const Setting& setting) const;
  // The same, scaled to go through the last sample.
  Estimate anchored_at(const Setting& setting) const;

  double error() const { return error_; }  // In predicting a sample from the others, as a share.
  bool is_constant() const;
  // The term that grows fastest with the ranks: "log p". Empty if none grows.
  std::string growth() const;

 private:
  Estimate evaluate(const Setting& setting, bool is_anchored) const;

  std::vector<Formula> formulas_ = {Formula()};  // The best first.
  Sample last_{{}, 1};
  double error_ = 0;
};

}  // namespace ti::scale
