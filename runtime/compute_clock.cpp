// Compute is the time that an interval would take with the rank's cores to itself.
//
// The cheap clock gives wall time, which is too long when ranks share cores. The kernel knows how long the
// thread was off the processor, but asking costs over a microsecond. So it is asked only after a `period`:
// 20 microseconds while the thread keeps losing the processor, growing to a millisecond while it does not.
// Time off in a long interval belongs to that interval; any other is forgotten when a call returns.
//
// Time off is of two kinds. Time in the run queue is an accident of this machine, and is dropped. The rest is
// sleep, unless other threads of the rank worked meanwhile: then the thread waited for them, and it is
// compute.

#include "runtime/compute_clock.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/crowding.h"

namespace ti::runtime {
namespace {

constexpr uint64_t shortest_period = 20'000;
constexpr uint64_t longest_period = 1'000'000;
constexpr uint64_t others_period = 10'000'000;
// Less than this is the clocks' own noise.
constexpr uint64_t least_time_off = 3'000;

// The nanoseconds that this thread has waited for a core; zero if the kernel does not say.
uint64_t time_in_run_queue() {
  // Only the first thread is sure to last, so only it keeps the file open.
  static int kept = -1;
  static thread_local const bool keeps = static_cast<pid_t>(syscall(SYS_gettid)) == getpid();
  int file = keeps && kept >= 0 ? kept : open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  char text[96] = {};
  ssize_t size = pread(file, text, sizeof text - 1, 0);
  if (keeps)
    kept = file;
  else
    close(file);
  char* second = text;
  std::strtoull(text, &second, 10);
  return size > 0 ? std::strtoull(second, nullptr, 10) : 0;
}

}  // namespace

void ComputeClock::start(uint64_t since) {
  left_at_ = since;
  sampled_at_ = since;
  period_ = tick_rate.ticks_in(shortest_period);
}

uint64_t ComputeClock::time_asleep(uint64_t off) {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  uint64_t queued = time_in_run_queue();
  // A hypervisor also takes the processor away, with no wait in this kernel's queue.
  // Crowded ranks also wait for the disk to give back pages, which they would not have lost on a node of
  // their own.
  bool paged = std::exchange(page_ins_, usage.ru_majflt) != usage.ru_majflt && node.is_crowded();
  uint64_t asleep = usage.ru_nvcsw != sleeps_ && !paged ? excess(off, excess(queued, queued_)) : 0;
  sleeps_ = usage.ru_nvcsw;
  queued_ = queued;
  return asleep;
}

ComputeClock::Sample ComputeClock::sample(uint64_t now) {
  uint64_t cpu = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
  uint64_t span = tick_rate.nanoseconds(excess(now, sampled_at_));
  Sample sample{.off = excess(span, excess(cpu, cpu_))};
  cpu_ = cpu;
  sampled_at_ = now;
  if (sample.off < least_time_off) sample.off = 0;
  is_cold_ |= sample.off != 0;

  if (sample.off != 0 || others_run_ || tick_rate.nanoseconds(now - others_sampled_at_) > others_period) {
    uint64_t others = excess(nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID), cpu);
    sample.others = excess(others, others_cpu_ + least_time_off);
    others_cpu_ = others;
    others_sampled_at_ = now;
    others_run_ = sample.others > span / 20;
  }
  if (sample.off != 0) sample.asleep = time_asleep(sample.off);
  period_ = sample.off > span / 20 ? tick_rate.ticks_in(shortest_period)
                                   : std::min(2 * period_, tick_rate.ticks_in(longest_period));
  return sample;
}

Gap ComputeClock::long_gap(uint64_t now, bool alone, uint64_t last_return) {
  uint64_t wall = tick_rate.nanoseconds(now - left_at_);
  Sample sampled = sample(now);
  uint64_t running = excess(wall, sampled.off);
  uint64_t asleep =
      std::min({sampled.asleep, wall - running, tick_rate.nanoseconds(excess(now, last_return))});
  uint64_t others = help_ == Help::added ? 0 : sampled.others;
  uint64_t compute = running + std::min(asleep, others);
  // More threads than cores take turns, and then the run queue is the rank's own doing.
  if (alone && help_ == Help::unknown)
    compute = std::min(wall, std::max(compute, (running + others) / node.own_cores));
  return {.compute = {.time = compute, .uncounted = help_ == Help::unknown ? compute - running : 0},
          .sleep = excess(running + asleep, compute),
          .had_help = others > running / 20};
}

Gap ComputeClock::enter(uint64_t now, bool alone, uint64_t last_return) {
  uint64_t time = short_gap(now);
  Gap gap = time != too_long ? Gap{{time}} : long_gap(now, alone, last_return);
  Gap before = std::exchange(carried_, {});
  return {{gap.compute.time + before.compute.time, 0, gap.compute.uncounted + before.compute.uncounted},
          gap.sleep + before.sleep,
          excess(now, left_at_) + before.ticks,
          gap.had_help || help_ != Help::unknown};
}

uint64_t ComputeClock::time_in_call(uint64_t entered_at) {
  uint64_t now = ticks();
  uint64_t wall = excess(now, entered_at + tick_rate.reading_cost());
  return excess(tick_rate.nanoseconds(wall), wall > period_ ? sample(now).off : 0);
}

// Reading its processor time cuts a thread's turn short, and threads that wait for each other in MPI lose
// much by that. The count of switches costs nothing of the kind, and with no switch there was no time off.
bool ComputeClock::skips_sample(uint64_t now) {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  if (std::exchange(switches_, usage.ru_nvcsw + usage.ru_nivcsw) != usage.ru_nvcsw + usage.ru_nivcsw)
    return false;
  cpu_ += tick_rate.nanoseconds(excess(now, sampled_at_));
  sampled_at_ = now;
  return true;
}

// Asking the kernel invites it to switch threads, and then the sample is already out of date.
void ComputeClock::forget_time_off(bool alone) {
  for (int attempt = 0; attempt < 3 && left_at_ - sampled_at_ > period_; ++attempt) {
    if (alone || !skips_sample(left_at_)) sample(left_at_);
    left_at_ = ticks();
  }
}

}  // namespace ti::runtime
