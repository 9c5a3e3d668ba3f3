// Replays one trace in many scenarios.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/replay.h"

namespace ti::report {

// A parameter, and the values that it takes.
struct Axis {
  struct Value {
    std::string label;             // "2 us"
    std::optional<double> number;  // In seconds, bytes a second and so on.
  };
  std::string name;  // "latency"
  std::vector<Value> values;
};

struct SweepPoint {
  std::vector<size_t> choices;  // Its value on each axis.
  ScenarioOptions options;

  double simulated_time = 0;
  TimeSplit mean;
  std::string fault;  // If the program cannot finish here, why; then the times mean nothing.
};

struct Sweep {
  std::vector<Axis> axes;
  std::vector<SweepPoint> points;  // The last axis changes fastest.
};

// Fills in the points' results. With `processes`, each takes a share and all get all results, or all throw.
void run_sweep(const Trace& trace, Sweep& sweep, int threads, ProcessGroup* processes, Warnings& warnings,
               const std::function<void(double share_done)>& progress);

}  // namespace ti::report
