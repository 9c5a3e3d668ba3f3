// How often a trace makes each MPI call, with how many bytes, and where.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "trace/trace.h"

namespace ti {

struct CallTotals {
  uint64_t count = 0;
  uint64_t bytes = 0;
};

struct SiteTotals {
  Site site;
  CallTotals totals;
};

// Summed over the ranks.
struct Stats {
  uint64_t actions = 0;
  bool complete = true;  // False if a recording was cut short, or a rank has init but no finalize.
  double compute = 0;    // In the trace's unit.
  double sleep = 0;      // Seconds.
  std::map<std::string, CallTotals> calls;
  std::vector<SiteTotals> sites;  // Those that are known, by file, line and call.
};

// What the rank hands to MPI to send; for a receive or a read, what it gets, or else has room for.
int64_t bytes_of(const Action& action, Rank rank);

// A rank's part in a collective, as the program sees it.
struct CollectiveShare {
  bool has_root = false;
  int64_t sent = 0;
  int64_t received = 0;
};
CollectiveShare share_in_collective(const Action& action, Rank rank);

Stats count_calls(const Trace& trace, Warnings& warnings);

}  // namespace ti
