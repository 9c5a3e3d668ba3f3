// Adds the compiler's counts to a gap, and the time of foreign code, which shim/counting.cpp measures.
//
// Measured time differs from run to run, so it is left out while it is a negligible part of the rank's
// compute. For the same reason, a short sleep counts only where the program called something that may sleep.

#include "runtime/work.h"

#include <algorithm>

namespace ti::runtime {
namespace {

uint64_t total_foreign = 0;

bool foreign_time_matters() {
  constexpr uint64_t least_nanoseconds = 2'000'000;
  constexpr uint64_t least_share = 50;  // One part in so many.
  return total_foreign > least_nanoseconds && total_foreign > total_compute / least_share;
}

}  // namespace

void add_counted_work(Gap& gap, uint64_t now) {
  if (__ticc_foreign.since != 0) stop_foreign_clock(now);
  native::Compute& compute = gap.compute;
  compute.work = excess(__ticc_work, thread.work_at_return);
  // Counted code does at least the work of making the call.
  double share =
      compute.work == 0 ? 1 : static_cast<double>(__ticc_foreign.spent) / static_cast<double>(gap.ticks + 1);
  auto foreign = static_cast<uint64_t>(std::min(share, 1.0) * static_cast<double>(compute.time));
  uint64_t uncounted = std::min(compute.time, foreign + compute.uncounted);
  total_compute += compute.time;
  total_foreign += uncounted;
  compute.uncounted = foreign_time_matters() ? uncounted : 0;

  constexpr double mostly = 0.5;
  constexpr uint64_t long_sleep = 2'000'000;
  if (__ticc_may_sleep == 0 && share < mostly && gap.sleep < long_sleep)
    compute.time += std::exchange(gap.sleep, 0);
}

}  // namespace ti::runtime
