// From the measurements of one path to the parameters of the flow model.
#pragma once

#include <optional>

#include "analysis/calibration/measurements.h"
#include "replay/settings.h"

namespace ti::calibration {

// How the path is shared.
struct Capacity {
  double bandwidth = 0;  // Of one message.
  double latency = 0;    // Of an empty message, without the overheads.
  // How many times the bandwidth two ranks get together when both send: from 1 on a shared medium to 2.
  double duplex = 2;
  // The same for all the ranks of the crowd, if they got clearly less than each pair would alone.
  std::optional<double> crowd;
  int crowd_ranks = 0;
};

struct PathFit {
  Capacity capacity;
  Protocol protocol;
  Protocol
      for_simgrid;  // The closest that SimGrid's model comes, with its fixed envelope and no token bucket.
  std::optional<Driver> driver;  // Empty if every size was eager.
};

// `one_machine` if the path joins nodes that run on one kernel.
PathFit fit_path(PathMeasurements path, bool one_machine);

// The typical spread between the rounds of one measurement.
double noise_of(const PathMeasurements& path);

}  // namespace ti::calibration
