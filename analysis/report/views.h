// What a page links to, and the timeline that holds all of it exactly.
#pragma once

#include "analysis/report/explanation.h"
#include "analysis/report/timeline.h"

namespace ti::report {

// Where a large run's timeline is exact, besides what the page links to.
struct Focus {
  std::optional<Rank> rank;    // By default, those of the first finding.
  std::optional<double> time;  // By default, amid the steps; or without a main loop, at the first finding.
  size_t most_events = 120'000;
};

// One wait, or else one of the messages of a line.
struct View {
  std::optional<size_t> wait;  // Its index in Explanation::waits.
  Wait::Instance instance;
  PlaceId place = 0;
  // What to show.
  double begin = 0;
  double end = 0;
};

struct Views {
  static constexpr size_t most_waits = 500;

  // Of the findings, and then of the largest waits. Each has a window of the timeline, after its first.
  std::vector<View> all;
  Timeline timeline;
};

struct Finding;

// Replays once more.
Views make_views(const Trace& trace, const Scenario& scenario, Explanation& run,
                 const std::vector<Finding>& findings, const Focus& focus);

}  // namespace ti::report
