// What a collective file operation itself took in the recording: the least that any rank recorded, since the
// others' times include their wait for the last one.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "trace/trace.h"

namespace ti::semantics {

// Makes a pass of its own over the trace, on first use. Safe to share between threads.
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

}  // namespace ti::semantics
