// How a program's time follows its ranks: all that `ti scale` says, whatever form it is given in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/scaling/growth.h"
#include "replay/replay.h"
#include "scale/target.h"

namespace ti::scaling {

struct Point {
  Rank ranks = 0;
  std::string grid;  // Empty if it is not known, or a line.
  bool is_recorded = false;
  double simulated_time = 0;
  double low = 0;
  double high = 0;
  TimeSplit mean;
  double speedup = 1;  // Against Study::baseline. In weak scaling, of the work done in a second.
  double efficiency = 1;
};

// The largest recording, predicted from the others.
struct SelfCheck {
  Rank ranks = 0;
  double predicted = 0;
  double recorded = 0;
  bool is_of_amounts_only = false;  // The others are too small to show its structure.

  double error() const { return recorded > 0 ? predicted / recorded - 1 : 0; }
  std::string text() const;
};

struct Study {
  std::vector<Point> recordings;
  std::vector<Point> points;  // Those asked for; or else the recordings.
  Rank baseline = 0;
  bool is_strong = false;
  bool is_comparable = true;  // False if the points have another size or length than the recordings.
  std::optional<SelfCheck> self_check;
  std::vector<GrowingLine> lines;
  std::string platform;  // Of the last point.
  std::vector<std::string> basis;

  // The recordings that belong on one curve with the points, and the points, by their ranks.
  std::vector<Point> curve() const;
};

struct Request {
  struct Count {
    Rank ranks = 0;
    bool may_move = false;  // To the nearest that the program can take.
  };
  std::vector<Count> counts;
  scale::Target target;  // All but its ranks.
  ScenarioOptions scenario;
  int threads = 1;
  std::function<void(double share_done)> progress;

  bool wants_study = true;
  std::function<void(const Trace&)> take_trace;  // If set, it is given that of the first count.
};

struct LabelledTrace {
  std::string name;
  std::unique_ptr<Trace> trace;
  double size = 1;  // Of the problem.
};

// Throws InputError if the recordings do not support an answer, and ProgramFault if one cannot be replayed.
std::optional<Study> study_scaling(std::vector<LabelledTrace> recordings, const Request& request,
                                   Warnings& warnings);

}  // namespace ti::scaling
