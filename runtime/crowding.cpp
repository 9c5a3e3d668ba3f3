// Where ranks take turns on a core, each comes back to caches that the others have emptied. That slows every
// gap, so no filter could take it out later. Instead the rank's memory is fetched before its clock starts, if
// the gap that last followed this call was long enough to be worth it.

#include "runtime/crowding.h"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "runtime/notices.h"
#include "runtime/processes.h"
#include "runtime/work.h"
#include "runtime/working_set.h"
#include "toolchain/launcher_variables.h"

namespace ti::runtime {
namespace {

// Warming may take this many times as long as the gap, or else this many nanoseconds.
constexpr uint64_t warming_factor = 16;
constexpr uint64_t cheap_warming = 30'000;
// Below this many nanoseconds, reading the counter would disturb more than it tells.
constexpr uint64_t least_counted_gap = 10'000;

// What came after a call, last time.
struct Outlook {
  uint64_t gap = 0;  // Nanoseconds.
  calls::CallId next_call = {};
  uintptr_t next_caller = 0;
};

WorkingSet working_set;
HashMap<Outlook*> outlooks;  // By Key::where.
Outlook* current = nullptr;
uint64_t tick_period = 0;  // Of the kernel's timer, in nanoseconds.
void* stubs[calls::recorded_call_count];

void fetch_around(const void* address, int bytes) {
  for (int offset = -bytes; offset <= bytes; offset += 64)
    __builtin_prefetch(handle_from<void*>(bits_of(address) + offset));
}

// The code between the two readings of the clock that is not the program's own.
void fetch_way(const Call& call, uintptr_t caller, const Outlook& outlook) {
  void*& stub = stubs[static_cast<int>(outlook.next_call)];
  if (stub == nullptr) stub = dlsym(RTLD_DEFAULT, calls::info_of(outlook.next_call).name);
  int next = function_index(outlook.next_call, false);
  fetch_around(stub, 0);
  fetch_around(&shim_jumps[next], 0);
  fetch_around(own_entries[next], 64);
  fetch_around(own_entries[function_index(call.key.call, false)], 0);
  for (uintptr_t address : {caller, outlook.next_caller}) fetch_around(handle_from<void*>(address), 256);
}

// The timer's interrupt can take as long as a short gap, and it is when a rank loses its core. It comes at
// multiples of its period, so a gap can start after it instead.
void let_tick_pass(uint64_t gap) {
  constexpr uint64_t margin = 40'000;
  if (gap >= tick_period / 3) return;
  auto phase = [] { return nanoseconds_on(CLOCK_MONOTONIC) % tick_period; };
  for (uint64_t now = phase(); now < margin || now + gap + gap / 2 + margin / 8 > tick_period;) now = phase();
}

// Many virtual machines have none, and a kernel may keep it from users.
class InstructionCounter {
 public:
  void open() {
    perf_event_attr event{
        .type = PERF_TYPE_HARDWARE, .size = sizeof event, .config = PERF_COUNT_HW_INSTRUCTIONS};
    event.pinned = event.exclude_kernel = event.exclude_hv = 1;
    file_ = static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  }
  void start() { at_start_ = count(); }
  // Zero unless it was started.
  uint64_t stop() { return at_start_ != 0 ? excess(count(), std::exchange(at_start_, 0)) : 0; }

 private:
  uint64_t count() const {
    uint64_t value = 0;
    return file_ >= 0 && read(file_, &value, sizeof value) == sizeof value ? value : 0;
  }

  int file_ = -1;
  uint64_t at_start_ = 0;
};
InstructionCounter instructions;

}  // namespace

void survey_node() {
  if (auto ranks = toolchain::launcher_says(&toolchain::LauncherVariables::ranks_on_node))
    node.ranks = std::max(1, *ranks);
  cpu_set_t own;
  cpu_set_t launchers;
  node.cores = node.own_cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  if (sched_getaffinity(0, sizeof own, &own) == 0) {
    node.cores = node.own_cores = CPU_COUNT(&own);
    // The launcher may have bound each rank to a core of its own.
    if (node.ranks > 1 && sched_getaffinity(find_launcher(), sizeof launchers, &launchers) == 0) {
      CPU_OR(&launchers, &launchers, &own);
      node.cores = CPU_COUNT(&launchers);
    }
  }
  if (!node.is_crowded()) return;
  working_set.start();
  if (timespec period{}; clock_getres(CLOCK_MONOTONIC_COARSE, &period) == 0 && period.tv_nsec >= 1'000'000)
    tick_period = period.tv_nsec;
  if (!counts_work()) instructions.open();
}

void prepare_gap(const Call& call, uintptr_t caller) {
  working_set.begin_gap();
  current = outlooks.find(call.key.where);
  if (current == nullptr) {
    outlooks.set(call.key.where, current = create<Outlook>());
    working_set.watch_gap();
  }
  auto is_worth_it = [&] {
    return working_set.nanoseconds_to_fetch() < std::max(cheap_warming, warming_factor * current->gap);
  };
  // The core may be lost again meanwhile.
  for (int attempt = 0; attempt < 2 && is_worth_it(); ++attempt) {
    thread.clock.leave(true);
    if (!thread.clock.take_coldness()) break;
    working_set.refresh();
    if (is_worth_it()) working_set.fetch();
    let_tick_pass(current->gap);
  }
  if (current->gap == 0 || current->gap > least_counted_gap) instructions.start();
  fetch_way(call, caller, *current);
  thread.starts_late = call.key.call != calls::CallId::Pcontrol;
}

void conclude_gap(Gap& gap, calls::CallId call, uintptr_t caller) {
  // Other threads' instructions are not in it.
  if (uint64_t count = instructions.stop(); !counts_work() && !gap.had_help) gap.compute.work = count;
  working_set.end_gap();
  if (current == nullptr) return;
  // It sinks slowly, since one call often comes before gaps of several lengths.
  *current = {std::max(gap.compute.time, current->gap / 8 * 7), call, caller};
  current = nullptr;
}

}  // namespace ti::runtime
