// The cheapest clock that the processor has.
#pragma once

#include <cstdint>
#include <ctime>

namespace ti::runtime {

inline uint64_t nanoseconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

inline uint64_t ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t count;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#else
  return nanoseconds_on(CLOCK_MONOTONIC);
#endif
}

// Zero if `to` is the earlier, as it can be when they come from two cores.
constexpr uint64_t excess(uint64_t to, uint64_t from) { return to > from ? to - from : 0; }

// Finds the length of a tick, from one moment before MPI_Init and one after it.
class TickRate {
 public:
  void begin() { first_ = moment(); }
  void end();

  uint64_t nanoseconds(uint64_t count) const {
    return static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(count)) * nanoseconds_per_tick_);
  }
  // The same, faster, for less than a second.
  uint64_t few_nanoseconds(uint64_t count) const {
    return count * scaled_nanoseconds_per_tick_ >> scale_bits;
  }
  uint64_t ticks_in(uint64_t nanoseconds) const {
    return static_cast<uint64_t>(static_cast<double>(nanoseconds) / nanoseconds_per_tick_);
  }
  // The ticks that pass between two readings with nothing between them.
  uint64_t reading_cost() const { return reading_cost_; }

 private:
  struct Moment {
    uint64_t ticks = 0;
    uint64_t nanoseconds = 0;
  };
  static Moment moment();

  static constexpr int scale_bits = 32;

  Moment first_;
  uint64_t scaled_nanoseconds_per_tick_ = 0;
  double nanoseconds_per_tick_ = 1;
  uint64_t reading_cost_ = 0;
};

inline constinit TickRate tick_rate;

}  // namespace ti::runtime
