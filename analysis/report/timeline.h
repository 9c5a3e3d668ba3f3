// A run's timeline, in a size that a page can hold: all of it coarsely, and as much as fits exactly.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "analysis/report/places.h"
#include "replay/observer.h"

namespace ti::report {

// The exact part lies around two ranks and a moment. What is left empty comes from the longest wait so far,
// when room first runs out.
struct Focus {
  std::optional<std::pair<Rank, Rank>> ranks;
  std::optional<double> time;
  size_t most_events = 120'000;
};

struct Timeline {
  enum Doing : uint8_t { compute, transfer, waiting, doings };

  struct State {
    double begin = 0;
    double end = 0;
    Rank rank = 0;
    PlaceId place = 0;  // For compute outside a call, that of the next call.
    Doing doing = compute;
    bool in_call = true;
  };
  struct Arrow {
    double begin = 0;
    double end = 0;
    Rank source = 0;
    Rank destination = 0;
    int64_t bytes = 0;
    bool of_collective = false;
  };

  double end = 0;

  // All that these ranks do from `exact_begin` to `exact_end`.
  std::vector<Rank> exact_ranks;
  double exact_begin = 0;
  double exact_end = 0;
  std::vector<State> states;  // By rank and time.
  std::vector<Arrow> arrows;  // By their beginning.

  // Empty if the exact part is the whole run. Otherwise, for each row, bin and Doing, its share out of 255.
  std::vector<uint8_t> overview;
  Rank ranks_per_row = 1;
  size_t bins = 0;
  double bin_seconds = 0;
};

class TimelineObserver : public Observer {
 public:
  // Once the replay has ended.
  virtual Timeline conclude() = 0;
};

std::unique_ptr<TimelineObserver> observe_timeline(Rank ranks, Places& places, const Focus& focus);

}  // namespace ti::report
