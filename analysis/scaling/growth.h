// The source lines whose share of the time grows fastest with the ranks.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/scenario.h"
#include "scale/recording.h"

namespace ti::scaling {

// Seconds of the mean rank in one replay.
struct LineTimes {
  struct Line {
    Site site;
    double seconds = 0;
  };
  Rank ranks = 0;
  double compute = 0;
  std::map<std::string, Line> lines;  // By name.
};

LineTimes time_lines(const Trace& trace, const scale::Sites& sites, const Scenario& scenario,
                     Warnings& warnings);

struct GrowingLine {
  std::string name;  // "MPI_Allreduce at cg.c:88"
  Site site;
  std::string law;   // "log p". Empty if only its share grows.
  Rank ranks = 0;    // The most that it was timed on,
  double share = 0;  // and its share of the time there.
  std::optional<double> passes_compute_at;

  std::string text() const;
};

std::vector<GrowingLine> fastest_growing(std::vector<LineTimes> times);

}  // namespace ti::scaling
