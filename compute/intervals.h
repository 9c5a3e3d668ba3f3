// Reads a trace so that each compute and sleep comes with the calls on both sides of it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "trace/trace.h"

namespace ti::compute {

// The code between two call sites. A site is null if it is unknown.
struct Stretch {
  const Site* from = nullptr;
  const Site* to = nullptr;
  bool operator==(const Stretch&) const = default;
};

// All that a rank does between two calls. A run of polls that find nothing has one interval, after it.
struct Interval {
  Stretch stretch;
  int64_t polls = 0;          // Just before it.
  bool ends_polling = false;  // The next call is one that found what polls look for.
  bool is_empty = false;      // The recording has no action for it, as the clock showed no time.
  double sleep = 0;           // Seconds.
};

class Intervals {
 public:
  Intervals(std::unique_ptr<Reader> reader, Rank first, Rank end)
      : reader_(std::move(reader)), first_(first), ranks_(end - first) {}

  // As Reader::next, but with a compute of no time for an empty interval between two sites.
  bool next(Rank rank, Action& action);
  // That of the rank's last action, if it was compute or sleep.
  const Interval& interval(Rank rank) const { return ranks_[rank - first_].interval; }
  const Reader& reader() const { return *reader_; }
  // As Reader::fork.
  std::optional<Intervals> fork(Rank rank, Warnings& warnings) const;

 private:
  struct Ahead {
    Interval interval;
    std::vector<Action> actions;  // Read, and not yet given out from `taken` on.
    size_t taken = 0;
    std::shared_ptr<Lists> lists;  // The reader's own last only until its next action.
    bool last_was_poll = false;
    bool follows_call = false;  // One with a site, that is no poll.
  };

  static void keep_call(Ahead& ahead);
  void read_to_next_call(Rank rank, Ahead& ahead, const Action& first);

  std::unique_ptr<Reader> reader_;
  Rank first_;
  std::vector<Ahead> ranks_;
};

}  // namespace ti::compute
