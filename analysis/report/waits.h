// Sums waits by source line and kind, and finds what caused them.
#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "analysis/report/steps.h"

namespace ti::report {

// One call of one rank.
struct Caller {
  Rank rank = 0;
  PlaceId place = 0;
  uint32_t line = 0;  // In a text trace.
};

struct WaitEvent {
  WaitKind kind = WaitKind::late_sender;
  Caller waiter;
  Caller cause;
  double begin = 0;
  double end = 0;
  // What led up to the waiter's call, and to the message that it waited for. The last `after_cause` seconds
  // of the latter came after the cause's call.
  StepId early = no_step;
  StepId late = no_step;
  double after_cause = 0;
  // Of the message, for contention.
  Rank source = 0;
  Rank destination = 0;
  double sent = 0;
  int64_t times = 1;  // With those in skipped steps.

  double seconds() const { return end - begin; }
  double in_all() const { return static_cast<double>(times) * seconds(); }
};

// One of the waits that stand in for all those of a line.
struct WaitSample {
  WaitEvent event;
  double weight = 0;
};

struct FoundOrigin {
  Origin origin;
  PlaceId relay = 0;  // Where the ranks of a serial chain wait for their turn.
  std::optional<WaitEvent> example;
};

// These two are in origins.cpp, and follow no wait further back than `most_steps`.
std::optional<FoundOrigin> find_origin(const std::vector<WaitSample>& samples, const StepLog& steps,
                                       uint64_t most_steps);
// Fills in the instance's chain and late work.
void trace_back(const WaitEvent& wait, const StepLog& steps, uint64_t most_steps, Wait::Instance& instance);

class Routes;

class WaitTable {
 public:
  void add(const WaitEvent& event);
  // Needs all of `run` but its waits.
  std::vector<Wait> conclude(const Explanation& run, const StepLog& steps, const Trace& trace,
                             Routes& routes) const;

 private:
  struct Blame {
    double seconds = 0;
    uint32_t line = 0;  // Of the longest wait.
    float longest = 0;
  };
  struct Candidate {
    double priority = 0;
    WaitEvent event;
    bool operator<(const Candidate& other) const { return priority > other.priority; }
  };
  struct Group {
    double seconds = 0;
    double squares = 0;
    uint64_t count = 0;
    WaitEvent longest;
    tsl::robin_map<uint64_t, Blame> causes;  // By place and rank.
    std::vector<Candidate> candidates;       // A heap, lowest priority first.

    std::vector<WaitSample> samples() const;
    Caller main_cause(const std::optional<Origin>& origin, double& share) const;
  };

  bool is_pipeline(PlaceId relay, const Explanation& run) const;

  std::vector<Group> groups_;  // By place and kind.
};

}  // namespace ti::report
