// Follows a rank's actions, to give each compute and sleep the calls on both sides of it.
#pragma once

#include <algorithm>
#include <span>

#include "support/inline.h"
#include "trace/gist.h"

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
  // Gives `visit` each of the rank's next gists, which end as a Batch does, and the interval of its compute
  // or sleep, or the empty one before its call.
  TI_INLINE void walk(std::span<Gist> gists, auto visit) {
    for (size_t first = 0; first < gists.size();) {
      Interval interval{{from_, nullptr}, polls_};
      size_t end = first;
      for (; end < gists.size() && !is_call(gists[end].other.kind); ++end)
        interval.sleep += gists[end].other.seconds;
      if (end > first) last_ = Last::gap;
      if (end < gists.size()) end_at(gists[end++], interval);
      for (; first < end; ++first) visit(interval, gists[first]);
    }
  }

 private:
  enum class Last : uint8_t { gap, poll, call };

  TI_INLINE void end_at(const Gist& gist, Interval& interval) {
    const Gist::Other& call = gist.other;
    bool is_poll = call.kind == Kind::poll;
    interval.stretch.to = call.site;
    interval.ends_polling = is_poll || (call.flags & flag::timing_dependent) != 0;
    interval.is_empty = !gist.computes && last_ == Last::call && from_ != nullptr && call.site != nullptr &&
                        (call.flags & flag::continued) == 0;
    // A loop that polls at several sites has a record for each.
    polls_ = !is_poll ? 0 : std::max(last_ == Last::poll && !gist.computes ? polls_ : 0, call.polls);
    last_ = is_poll ? Last::poll : Last::call;
    from_ = call.site;
  }

  const Site* from_ = nullptr;
  int64_t polls_ = 0;
  Last last_ = Last::gap;
};

}  // namespace ti::compute
