// A program's main loop, which parts its run into start-up, steps and the end.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "trace/trace.h"

namespace ti {

enum RunPart : uint8_t { start_up_part, steps_part, end_part, run_parts };

// A moment between two calls of a rank.
struct Cut {
  uint64_t action = UINT64_MAX;  // The one after the first call.
  double into = 0;               // The compute from there on, in the trace's unit, and sleep in nanoseconds.
};

struct MainLoop {
  using Cuts = std::array<Cut, 2>;
  std::vector<Cuts> ranks;  // Where each one's steps begin and end.
  uint64_t turns = 0;       // Roughly: inner loops and rare steps blur it.
};

// Of a trace that leaves steps out: how many actions one of a rank stands for.
using TimesOfAction = std::function<int64_t(Rank, uint64_t action)>;

// Reads the whole trace, but for the loops that it knows. Empty if no rank repeats any calls.
std::optional<MainLoop> find_main_loop(const Trace& trace, const TimesOfAction& times_of = {});

// Follows a rank through its parts.
class PartCursor {
 public:
  explicit PartCursor(const MainLoop::Cuts& cuts) : cuts_(cuts) {}

  // Takes each action in turn. If the next part begins in it, gives its share before that: 0 for a call.
  std::optional<double> advance(const Action& action);
  // Passes up to `most` actions in which no part can begin, and says how many.
  uint64_t skip(uint64_t most);
  RunPart part() const { return static_cast<RunPart>(part_); }

 private:
  MainLoop::Cuts cuts_;
  uint64_t actions_ = 0;
  uint8_t part_ = start_up_part;
};

}  // namespace ti
