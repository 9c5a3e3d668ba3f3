// The runtime's side of --ti-count-work.
#pragma once

#include "runtime/attachment.h"
#include "runtime/compute_clock.h"

namespace ti::runtime {

// True once this thread has run counted code.
inline bool counts_work() { return __ticc_work != 0; }

// At a call's entry: adds the work since the last call, and the time that no count covers. `wall` is the
// gap's length in ticks.
void add_counted_work(Gap& gap, uint64_t now, uint64_t wall);

// At a call's return.
void restart_work_count(uint64_t now);

}  // namespace ti::runtime
