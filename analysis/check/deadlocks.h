// What happens when no rank can move.
//
// The waiting ranks then form cycles. If a cycle has a call that a library may let through, and that did
// return, the cycle is a latent deadlock: the call is let through, and the run goes on. What is still stuck
// when nothing can be let through is deadlocked on any library, unless it waits for a rank that was cut off.
//
// A blocked rank needs all that it awaits. So following any one need of each rank finds a cycle if there is
// one to break, or else a rank that has ended.
#pragma once

#include "analysis/check/messages.h"

namespace ti::check {

// Reports the latent deadlock, if any, that letting the operation through has hidden.
void report_hidden(Findings& findings, Operation& operation);

class Deadlocks {
 public:
  Deadlocks(const Trace& trace, Run& run, const Messages& messages, Findings& findings)
      : trace_(trace), run_(run), messages_(messages), findings_(findings), visited_(run.ranks()) {}

  void note_blocked(Rank rank);
  // False if nothing can be let through.
  bool let_something_through();

  // These two come at the end, in this order.
  void report_cut_off();
  void report_stuck();

 private:
  // Follows the first need of each rank, as far as a rank that is not blocked or that this round has seen.
  struct Walk {
    std::vector<Rank> path;
    Rank end = 0;
    bool is_cycle = false;  // Then the path is only the cycle.
  };
  Walk walk_from(Rank start);
  void begin_round() { first_walk_of_round_ = walks_ + 1; }

  Rank awaited_rank(const Operation& need);
  bool may_pass(const Operation& need);
  bool has_alternative(Rank rank);
  void let_through(Rank rank);
  bool break_cycle(std::vector<Rank> ranks);
  bool follow_waits(Rank start);
  std::string describe_wait(Rank rank, const Operation& need);
  Cycle cycle_of(std::span<const Rank> ranks);
  void spread_doubt();
  void report_abandoned(const Operation& need, Rank finished);

  const Trace& trace_;
  Run& run_;
  const Messages& messages_;
  Findings& findings_;
  std::vector<Rank> newly_blocked_;
  std::vector<uint64_t> visited_;  // For each rank, by which walk.
  uint64_t walks_ = 0;
  uint64_t first_walk_of_round_ = 0;
};

}  // namespace ti::check
