// Finds the loops in a rank's actions, from a hash of each.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "trace/action.h"

namespace ti {

// `turns` times the same `length` actions, from the rank's action number `first` on. There are at least two.
struct Loop {
  uint64_t first = 0;
  uint64_t length = 0;
  uint64_t turns = 0;

  uint64_t end() const { return first + length * turns; }
  bool operator==(const Loop&) const = default;
};

// For one `hash`, different values give different results.
constexpr uint64_t add_to_hash(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1;
  return hash ^ (hash >> 29);
}

// Both take definitions by their address, so they compare the actions of one open trace only.
// Of everything but `line`.
uint64_t exact_hash(const Action& action);
// Of the kind and the site.
inline uint64_t call_hash(const Action& action) {
  return add_to_hash(add_to_hash(0, reinterpret_cast<uintptr_t>(action.site)), uint64_t(action.kind));
}

// The outermost loops, in order and apart. Each starts as early as it can, and has the shortest body that
// repeats. A body may hold inner loops, which a call on its hashes finds.
std::vector<Loop> find_loops(std::span<const uint64_t> hashes);

// The same for a stream of any length. It holds up to four times `longest_body` hashes, and may miss a loop
// with a longer body.
class LoopFinder {
 public:
  explicit LoopFinder(size_t longest_body = 1 << 16) : capacity_(4 * longest_body) {}

  void add(uint64_t hash) {
    if (open_ && window_[matched_] == hash) {
      if (++matched_ == open_->length) end_turn();
    } else {
      add_outside_loop(hash);
    }
  }
  // The loops that have not been taken. The finder is then ready for another rank.
  std::vector<Loop> finish();

  // For one who acts as the stream goes by: each action before this number is in a loop that has ended, in
  // the open loop, or in none.
  uint64_t settled() const { return settled_; }
  std::vector<Loop> take_ended();
  const std::optional<Loop>& open_loop() const { return open_; }

 private:
  void add_outside_loop(uint64_t hash);
  void end_turn();
  void close_loop();
  void settle_half();

  size_t capacity_;
  std::vector<uint64_t> window_;  // The hashes from settled_ on; or the open loop's body,
  size_t matched_ = 0;            // of which this many have come again.
  uint64_t settled_ = 0;
  std::optional<Loop> open_;
  std::vector<Loop> ended_;
};

}  // namespace ti
