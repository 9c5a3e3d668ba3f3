// Measures what one thread does between two MPI calls.
#pragma once

#include <algorithm>
#include <utility>

#include "runtime/ticks.h"
#include "trace/native/format.h"

namespace ti::runtime {

// In nanoseconds.
struct Gap {
  native::Compute compute;
  uint64_t sleep = 0;
  uint64_t ticks = 0;     // By the cheap clock.
  bool had_help = false;  // Other threads of the rank worked in it.
};

class ComputeClock {
 public:
  // At a thread's first call: it has been running since `since`, in ticks.
  void start(uint64_t since);

  // At a call's entry. `alone` says that no other thread calls MPI. Any sleep ends no earlier than
  // `last_return`, when some thread last left MPI.
  Gap enter(uint64_t now, bool alone, uint64_t last_return);

  // The nanoseconds since the last call, if they are so few that the cheap clock will do.
  static constexpr uint64_t too_long = UINT64_MAX;
  uint64_t short_gap(uint64_t now) const {
    uint64_t wall = excess(now, left_at_ + tick_rate.reading_cost());
    return wall <= period_ ? tick_rate.few_nanoseconds(wall) : too_long;
  }

  // The nanoseconds that the thread has run since `entered_at`, in a call that does not wait.
  uint64_t time_in_call(uint64_t entered_at);

  // At a call's return.
  void leave(bool alone) {
    left_at_ = ticks();
    if (left_at_ - sampled_at_ > period_) [[unlikely]]
      forget_time_off(alone);
  }

  // Just after `leave`, to leave out what came since.
  void start_again() { left_at_ = ticks(); }

  // These are for the first thread of an OpenMP team, which accounts for the others.
  void lead_team(bool takes_turns) { help_ = takes_turns ? Help::added : Help::counted; }
  // Stops the clock until the next `leave`, within one gap.
  void interrupt(uint64_t now) { carried_ = enter(now, true, left_at_); }
  void add(int64_t nanoseconds) {
    carried_.compute.time = std::max<int64_t>(0, static_cast<int64_t>(carried_.compute.time) + nanoseconds);
  }
  void add_uncounted(uint64_t nanoseconds) { carried_.compute.uncounted += nanoseconds; }

  // Whether the thread has been off the processor since this was last asked.
  bool take_coldness() { return std::exchange(is_cold_, false); }

  bool started() const { return period_ != 0; }
  uint64_t left_at() const { return left_at_; }

 private:
  // What is known of the work of the rank's other threads.
  enum class Help : uint8_t { unknown, counted, added };

  // Nanoseconds since the last sample.
  struct Sample {
    uint64_t off = 0;     // Off the processor,
    uint64_t asleep = 0;  // and of that, by its own choice.
    uint64_t others = 0;  // The processor time of the other threads.
  };

  Sample sample(uint64_t now);
  uint64_t time_asleep(uint64_t off);
  Gap long_gap(uint64_t now, bool alone, uint64_t last_return);
  bool skips_sample(uint64_t now);
  void forget_time_off(bool alone);

  uint64_t left_at_ = 0;  // These four are in ticks.
  uint64_t sampled_at_ = 0;
  uint64_t others_sampled_at_ = 0;
  uint64_t period_ = 0;
  uint64_t cpu_ = 0;  // These three are totals, in nanoseconds.
  uint64_t others_cpu_ = 0;
  uint64_t queued_ = 0;
  long sleeps_ = 0;
  long switches_ = 0;
  long page_ins_ = 0;
  Gap carried_;
  Help help_ = Help::unknown;
  bool others_run_ = false;
  bool is_cold_ = false;
};

}  // namespace ti::runtime
