// Accounts for the loops that a replay has cut short: steps of the program, and rounds of a collective.
//
// No clock jumps. While a rank is in a cut's sample, all that it spends counts several times, by its
// `weight`. The times at which the ranks pass each cut's marks show whether that was right.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "replay/engine/exact_sum.h"
#include "replay/engine/lane.h"
#include "semantics/lowering.h"

namespace ti::engine {

enum class Repeated : uint8_t { steps, rounds };

// What all ranks know of a cut.
struct CutFacts {
  int64_t window = 0;
  int64_t copies = 0;
  bool ranks_meet = false;  // In every turn, each waits for all others.
};

// One cut, as some ranks have passed through it.
struct Passage {
  Rank ranks = 0;
  CutFacts cut;
  double shortest = INFINITY;  // Of all their trials and samples.
  double longest = 0;
  double last_entry = 0;
  double first_trial = INFINITY;
  double last_sample_end = 0;
  double first_exit = INFINITY;
  // A transfer took all of a trial and its sample, and so would end among the copies.
  bool outlasted = false;
  ExactSum trials, samples;

  void merge(const Passage& other);
  // Whether every rank went at one pace, all at the same time.
  bool is_steady(Repeated what, Rank all_ranks) const;
};

// For each Repeated, in the order that a rank meets them.
using Passages = std::array<std::vector<Passage>, 2>;

// Ends a replay whose result would be thrown away.
struct Unsteady {
  Repeated what;
};

// The same, for a merged nonblocking collective whose ranks send something else meanwhile.
struct Overlapped {};

// A mark among a rank's actions.
struct StepMark {
  uint64_t action;  // It lies before this one.
  LoopCut::Mark mark;
  CutFacts cut;
};

// What a replay is to cut.
struct Cuts {
  std::vector<std::vector<StepMark>> steps;  // By rank, or empty.
  CutShape rounds;
  semantics::Merged merged = semantics::Merged::none;
  bool stops_if_unsteady = false;  // For a replay in one part.
};

class Repeats {
 public:
  // For ranks `first` to `end` - 1 of `ranks`. `observer` may be null.
  Repeats(const Cuts& cuts, Rank first, Rank end, Rank ranks, Observer* observer);

  // Passes the marks before the rank's next action.
  void before_action(RankState& rank);
  void pass(RankState& rank, Repeated what, LoopCut::Mark mark, const CutFacts& cut);

  bool any_passed() const { return !states_.empty(); }
  // The rank has taken a post that was under way in this time.
  void note_transfer(Rank rank, double begin, double end);

  // What the rank's clock lacks.
  double skipped_time(Rank rank) const { return states_.empty() ? 0 : states_[rank - first_].skipped; }
  Passages take() { return std::move(passages_); }

 private:
  struct Watch {
    size_t passed = 0;
    std::array<double, LoopCut::marks> clock = {};
    std::array<double, LoopCut::marks> time = {};  // With what was skipped.
  };
  struct Span {
    double begin;
    double end;
    Repeated what;
    size_t cut;
  };
  struct State {
    size_t next_step_mark = 0;
    double skipped = 0;
    double skipped_until = 0;
    std::array<Watch, 2> watches;
    std::vector<Span> spans;  // From each trial to the end of its sample, in the order of their ends.
  };

  State& state_of(Rank rank);
  void leave(Rank rank, Repeated what, const CutFacts& cut);

  const Cuts& cuts_;
  Rank first_;
  Rank end_;
  Rank ranks_;
  Observer* observer_;
  std::vector<State> states_;
  Passages passages_;
};

}  // namespace ti::engine
