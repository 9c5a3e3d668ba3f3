#include "semantics/io_times.h"

#include <algorithm>

namespace ti::semantics {

double CollectiveIoTimes::seconds(const Communicator& file, size_t index) {
  std::call_once(scanned_, [&] {
    Warnings ignored;
    Action action;
    for (Rank rank = 0; rank < trace_.info().ranks; ++rank) {
      std::map<uint64_t, size_t> seen;
      for (auto reader = trace_.read(rank, rank + 1, ignored); reader->next(rank, action);) {
        if (action.kind != Kind::io || !action.has(flag::synchronising)) continue;
        std::vector<double>& times = times_[action.comm->id()];
        size_t position = seen[action.comm->id()]++;
        if (position == times.size()) times.push_back(action.seconds);
        times[position] = std::min(times[position], action.seconds);
      }
    }
  });
  return times_.at(file.id()).at(index);
}

}  // namespace ti::semantics
