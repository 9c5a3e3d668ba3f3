#include "runtime/ticks.h"

#include <algorithm>

namespace ti::runtime {
namespace {

// Each figure is the best of this many, since any one may be interrupted.
constexpr int attempts = 8;

}  // namespace

TickRate::Moment TickRate::moment() {
  Moment best;
  uint64_t narrowest = UINT64_MAX;
  for (int i = 0; i < attempts; ++i) {
    uint64_t before = ticks();
    uint64_t now = nanoseconds_on(CLOCK_MONOTONIC);
    uint64_t width = ticks() - before;
    if (width < narrowest) best = {before + width / 2, now};
    narrowest = std::min(narrowest, width);
  }
  return best;
}

void TickRate::end() {
  constexpr uint64_t least_nanoseconds = 1'000'000;
  Moment last = moment();
  while (last.nanoseconds - first_.nanoseconds < least_nanoseconds) last = moment();
  nanoseconds_per_tick_ = static_cast<double>(last.nanoseconds - first_.nanoseconds) /
                          static_cast<double>(last.ticks - first_.ticks);
  scaled_nanoseconds_per_tick_ = nanoseconds(uint64_t{1} << scale_bits);

  constexpr int readings = 64;
  reading_cost_ = UINT64_MAX;
  for (int i = 0; i < attempts; ++i) {
    uint64_t start = ticks();
    for (int j = 1; j < readings; ++j) ticks();
    reading_cost_ = std::min(reading_cost_, (ticks() - start) / readings);
  }
}

}  // namespace ti::runtime
