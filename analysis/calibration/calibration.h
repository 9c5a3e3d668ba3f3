// A machine as `ti calibrate` describes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/calibration/fit.h"

namespace ti::calibration {

struct Calibration {
  Measurements measured;
  std::optional<PathFit> host;
  std::optional<PathFit> network;
  // As in Settings.
  bool waiting_holds_core = false;
  double crowded_overhead = 0;
  double crowded_efficiency = 1;
  std::vector<std::string> doubts;  // Why the measurements should not be trusted.
};

Calibration calibrate(Measurements measured);

// A platform that SimGrid also accepts. It has `nodes` nodes if a network was measured, and else one.
std::string platform_xml(const Calibration& calibration, uint32_t nodes);

}  // namespace ti::calibration
