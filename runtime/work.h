// The runtime's side of counted work.
#pragma once

#include "runtime/call.h"

namespace ti::runtime {

// True once this thread has run counted code.
inline bool counts_work() { return __ticc_work != 0; }

// The rank's nanoseconds of compute so far, in counted programs.
inline constinit uint64_t total_compute = 0;

// At a call's entry: adds the work since the last call, and the time that no count covers.
void add_counted_work(Gap& gap, uint64_t now);

// The same, for a gap that ComputeClock::short_gap has measured.
[[gnu::always_inline]] inline native::Compute with_counted_work(uint64_t time, uint64_t now) {
  if (!counts_work()) return {time};
  if ((__ticc_foreign.since | __ticc_foreign.spent) != 0) [[unlikely]] {
    Gap gap{.compute = {time}, .ticks = excess(now, thread.clock.left_at())};
    add_counted_work(gap, now);
    return gap.compute;
  }
  total_compute += time;
  return {time, __ticc_work - thread.work_at_return};
}

// At a call's return.
[[gnu::always_inline]] inline void restart_work_count(uint64_t now) {
  thread.work_at_return = __ticc_work;
  __ticc_may_sleep = 0;
  if ((__ticc_foreign.since | __ticc_foreign.spent) != 0) [[unlikely]]
    __ticc_foreign = {__ticc_foreign.since != 0 ? now : 0, __ticc_work, 0, nullptr};
}

}  // namespace ti::runtime
