// Compares a quantity between recordings, class by class. A larger run has more interior ranks, so plain
// means would show a trend where no rank has changed.
#pragma once

#include <map>
#include <span>

#include "scale/laws/law.h"

namespace ti::scale {

class Levels {
 public:
  // A class's value is the sum of its `amount`s over that of its `weight`s.
  void add(size_t recording, uint64_t rank_class, double amount, double weight) {
    Cell& cell = cells_[{recording, rank_class}];
    cell.amount += amount;
    cell.weight += weight;
  }

  // Each recording's level against the last one's, if the two have a class in common.
  std::vector<Sample> samples(std::span<const Setting> settings) const {
    size_t last = settings.size() - 1;
    std::vector<std::pair<double, double>> sums(settings.size());
    for (const auto& [key, cell] : cells_) {
      auto base = cells_.find({last, key.second});
      if (base == cells_.end()) continue;
      sums[key.first].first += cell.amount / cell.weight * base->second.weight;
      sums[key.first].second += base->second.amount;
    }
    std::vector<Sample> samples;
    for (size_t i = 0; i < last; ++i)
      if (sums[i].second > 0) samples.push_back({settings[i], sums[i].first / sums[i].second});
    samples.push_back({settings[last], 1});
    return samples;
  }

 private:
  struct Cell {
    double amount = 0;
    double weight = 0;
  };
  std::map<std::pair<size_t, uint64_t>, Cell> cells_;
};

}  // namespace ti::scale
