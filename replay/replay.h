// Replays a trace in a scenario.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "replay/observer.h"
#include "replay/scenario.h"
#include "support/process_group.h"
#include "trace/trace.h"

namespace ti {

struct ReplayControl {
  // Model::loggp splits the ranks over threads, or else over processes. With an observer it uses neither.
  int threads = 1;
  ProcessGroup* processes = nullptr;
  Observer* observer = nullptr;
  std::function<void(double share_done)> progress;

  // Every standard-mode send waits for its receive, as MPI allows.
  bool no_buffering = false;
  // Faults of the program do not throw: mismatched messages go through, and stuck ranks are in the result.
  bool tolerate_faults = false;
};

struct TimeSplit {
  double compute = 0;
  double transfer = 0;
  double waiting = 0;
};

struct StuckRank {
  // A message that it waits for.
  struct Need {
    bool is_send = false;
    Traffic traffic = Traffic::point_to_point;
    Rank peer = 0;  // A world rank or any_source.
    int32_t tag = 0;
    std::string where;  // Of the call that posted it.
  };

  Rank rank = 0;
  uint64_t action = 0;  // Counts the rank's actions from 0.
  Site site;            // With the call's name, even if the location is unknown.
  std::string doing;    // describe()
  std::string where;
  std::vector<Need> needs;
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
  // What the prediction rests on.
  uint64_t unmodelled_calls = 0;
  uint64_t wildcard_receives = 0;
  uint64_t timing_dependent_calls = 0;  // Tests, polls and choices among requests.
  double timed_compute_share = 0;       // With counted work, the share of compute that a clock measured.

  bool complete = true;          // False if the trace holds only a part of its run.
  std::vector<StuckRank> stuck;  // Only with tolerate_faults.
};

// Throws ProgramFault for a deadlock or a mismatch, and InputError. Every process of a group gets the result.
Prediction replay(const Trace& trace, const Scenario& scenario, Warnings& warnings,
                  const ReplayControl& control = {});

}  // namespace ti
