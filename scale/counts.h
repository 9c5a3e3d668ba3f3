// How often each site is called, as the ranks grow.
#pragma once

#include "scale/structure.h"

namespace ti::scale {

// A number of calls that changes between the recordings, and is no list's length.
struct Drift {
  SiteId site = 0;
  double share = 0;      // Of the base's calls and compute.
  double deviation = 0;  // The most that a recording differs from the base, as a share.
  Law law;
};

struct Counts {
  std::optional<Drift> steps;  // If nearly all sites change alike.
  std::vector<Drift> drifts;   // Otherwise. The largest first.
};

// Adds the loops that follow the ranks exactly to `structure`, and returns the rest.
Counts compare_counts(Structure& structure);

}  // namespace ti::scale
