// A run's timeline, in a size that a page can hold: all of it coarsely, and some windows exactly.
#pragma once

#include <vector>

#include "analysis/report/explanation.h"

namespace ti::report {

// The ranks within `radius` of any centre, for some time.
struct Window {
  std::vector<Rank> centres;
  Rank radius = 0;
  double begin = 0;
  double end = 0;

  bool holds(Rank rank) const;
  std::vector<Rank> ranks(Rank count) const;
};

// A window that has too many events shrinks: in time to its core, then in ranks, and then on to its focus.
struct WindowWish {
  Window window;
  double core_begin = 0;
  double core_end = 0;
  double focus = 0;
  Rank least_radius = 0;
  size_t most_events = 0;
};

struct Timeline {
  enum Doing : uint8_t { compute, transfer, waiting, outside_phase, doings };

  struct State {
    double begin = 0;
    double end = 0;
    Rank rank = 0;
    PlaceId place = 0;  // For compute outside a call, that of the next call.
    Doing doing = compute;
    bool in_call = true;
    PlaceId work = Places::unknown_work;
  };
  struct Arrow {
    double begin = 0;
    double end = 0;
    Rank source = 0;
    Rank destination = 0;
    PlaceId sent_in = 0;
    PlaceId completed_in = 0;
    int64_t bytes = 0;
    uint64_t number = 0;
    bool of_collective = false;
  };

  double end = 0;
  // From the first rank's entering the chosen phase to the last one's leaving it.
  double phase_begin = 0;
  double phase_end = 0;

  std::vector<Window> windows;  // What is left of each wish.
  // All that a window's ranks do in its time, and all their messages.
  std::vector<State> states;  // By rank and time.
  std::vector<Arrow> arrows;  // By their beginning.

  // Empty if the first window is the whole run. Otherwise, for each row, bin and Doing, its share out of 255.
  std::vector<uint8_t> overview;
  Rank ranks_per_row = 1;
  size_t bins = 0;
  double bin_seconds = 0;
};

// Replays a run again. The first wish is for all of it. Of skipped steps a window holds only a few around its
// focus, and the overview has their means.
Timeline trace_timeline(const Trace& trace, const Scenario& scenario, Explanation& run,
                        const std::vector<WindowWish>& wishes);

}  // namespace ti::report
