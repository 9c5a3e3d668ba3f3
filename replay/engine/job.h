#pragma once

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "replay/replay.h"

namespace ti::engine {

// The time of each collective file operation: the least that any rank recorded, since the others' times
// include their wait for the last one. Found by a pass of its own, on first use.
class CollectiveIoTimes {
 public:
  explicit CollectiveIoTimes(const Trace& trace) : trace_(trace) {}
  // Of the file's collective operation number `index`.
  double seconds(const Communicator& file, size_t index);

 private:
  const Trace& trace_;
  std::once_flag scanned_;
  std::map<uint64_t, std::vector<double>> times_;
};

// What all parts of one replay share.
struct Job {
  const Trace& trace;
  const Scenario& scenario;
  const ReplayControl& control;
  Warnings& warnings;
  CollectiveIoTimes& io_times;
};

}  // namespace ti::engine
