// Holds a written platform against the measurements that it came from, by replaying the benchmark on it.
#pragma once

#include <string>
#include <vector>

#include "analysis/calibration/measurements.h"

namespace ti::calibration {

struct Series {
  struct Point {
    double bytes = 0;
    double seconds = 0;
  };
  std::string name;
  std::vector<Point> measured;
  std::vector<Point> modelled;  // At the same sizes, and between them.
  double median_error = 0;      // A share of the measured time.
};

struct Comparison {
  std::string path;  // "Within a node"
  Series ping_pong;
  Series exchange;
};

std::vector<Comparison> compare(const Measurements& measured, const std::string& platform_file);

}  // namespace ti::calibration
