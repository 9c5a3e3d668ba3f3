// The run that a series of recordings is scaled to.
#pragma once

#include "scale/grid.h"

namespace ti::scale {

// How long the main loop is to be.
struct Steps {
  std::optional<int64_t> count;
  double factor = 1;      // Without a count.
  bool is_brief = false;  // No more than a few turns, if it can be cut.
};

struct Target {
  Rank ranks = 0;
  std::optional<Grid> grid;    // In place of the rule's.
  std::optional<double> size;  // By default the base's.
  Steps steps;
};

}  // namespace ti::scale
