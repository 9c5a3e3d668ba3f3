// Adds the compiler's counts to a gap, and the time of foreign code, which shim/counting.cpp measures.
//
// Measured time differs from run to run, so it is left out while it is a negligible part of the rank's
// compute. For the same reason, a rank sleeps only where the program called something that may sleep.

#include "runtime/work.h"

#include <algorithm>

#include "runtime/call.h"

namespace ti::runtime {
namespace {

// The rank's nanoseconds so far.
uint64_t total_compute = 0;
uint64_t total_foreign = 0;

bool foreign_time_matters() {
  constexpr uint64_t least_nanoseconds = 2'000'000;
  constexpr uint64_t least_share = 50;  // One part in so many.
  return total_foreign > least_nanoseconds && total_foreign > total_compute / least_share;
}

}  // namespace

void add_counted_work(Gap& gap, uint64_t now, uint64_t wall) {
  if (__ticc_foreign.since != 0) stop_foreign_clock(now);
  native::Compute& compute = gap.compute;
  compute.work = excess(__ticc_work, thread.work_at_return);
  // Counted code does at least the work of making the call.
  double share =
      compute.work == 0 ? 1 : static_cast<double>(__ticc_foreign.spent) / static_cast<double>(wall + 1);
  auto uncounted = static_cast<uint64_t>(std::min(share, 1.0) * static_cast<double>(compute.time));
  total_compute += compute.time;
  total_foreign += uncounted;
  if (foreign_time_matters()) compute.uncounted = uncounted;

  constexpr double mostly = 0.5;
  if (__ticc_may_sleep == 0 && share < mostly) {
    compute.time += gap.sleep;
    gap.sleep = 0;
  }
}

void restart_work_count(uint64_t now) {
  thread.work_at_return = __ticc_work;
  __ticc_may_sleep = 0;
  __ticc_foreign = {__ticc_foreign.since != 0 ? now : 0, __ticc_work, 0};
}

}  // namespace ti::runtime
