// Replays a trace in a scenario.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "replay/observer.h"
#include "replay/scenario.h"
#include "support/process_group.h"
#include "trace/trace.h"

namespace ti {

namespace shortcuts {
struct Shortcuts;
}

struct ReplayControl {
  // Model::loggp splits the ranks over threads, or else over processes. With an observer it uses neither.
  int threads = 1;
  ProcessGroup* processes = nullptr;
  Observer* observer = nullptr;
  std::function<void(double share_done)> progress;
  // From find_shortcuts(). Otherwise an observed replay takes none.
  const shortcuts::Shortcuts* shortcuts = nullptr;
};

struct TimeSplit {
  double compute = 0;
  double transfer = 0;
  double waiting = 0;
};

struct Prediction {
  // From the last rank's MPI_Init, at `origin`, to its end. With ScenarioOptions::phase: that phase's time.
  double simulated_time = 0;
  double origin = 0;
  Rank last_rank = 0;
  TimeSplit mean;  // Over the ranks, each from its MPI_Init to its end; or within the chosen phase.
  std::map<int32_t, double> phases;  // For each MPI_Pcontrol level, the longest that a rank spent at it.

  uint64_t actions = 0;
  uint64_t messages = 0;
  uint64_t simulated_messages = 0;  // One by one. Shortcuts stand for the others.
  // What the prediction rests on.
  uint64_t unmodelled_calls = 0;
  uint64_t wildcard_receives = 0;
  uint64_t timing_dependent_calls = 0;  // Tests, polls and choices among requests.
  double timed_compute_share = 0;       // With counted work, the share of compute that a clock measured.

  bool complete = true;  // False if the trace holds only a part of its run.
};

// Throws ProgramFault for a deadlock or a mismatch, and InputError. A trace that is cut off is replayed as
// far as it goes. Every process of a group gets the result.
Prediction replay(const Trace& trace, const Scenario& scenario, Warnings& warnings,
                  const ReplayControl& control = {});

// Those that hold, for observed replays. Null if none does, or for fewer actions and messages.
std::shared_ptr<const shortcuts::Shortcuts> find_shortcuts(const Trace& trace, const Scenario& scenario,
                                                           uint64_t least_events);

}  // namespace ti
