// A hash that occurs only once is in no loop, and cuts the sequence into pieces. In a piece, the loop through
// the middle that saves most is found in linear time, by Main and Lorentz's method, and what lies on each
// side of it is searched in the same way. So a regular program takes one pass, and noisy compute leaves only
// short pieces. Once a loop fills half the window, each further hash is only compared with its body.
#include "trace/loops.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace ti {
namespace {

class LoopSearch {
 public:
  explicit LoopSearch(std::span<const uint64_t> hashes) : hashes_(hashes) {}

  std::vector<Loop> run() {
    std::vector<uint8_t> recurs = mark_recurring();
    size_t begin = 0;
    for (size_t end = 0; end <= hashes_.size(); ++end) {
      if (end < hashes_.size() && recurs[end] != 0) continue;
      search(begin, end);
      begin = end + 1;
    }
    return std::move(loops_);
  }

 private:
  // A stretch that repeats with `period`, by how far it reaches on each side of the middle.
  struct Repetition {
    size_t period = 1;
    size_t before = 0;
    size_t after = 0;
    size_t saved = 0;
  };

  std::vector<uint8_t> mark_recurring() const {
    std::vector<uint8_t> recurs(hashes_.size());
    std::vector<uint32_t> firsts(std::bit_ceil(2 * hashes_.size() + 1));  // Positions, from 1.
    size_t mask = firsts.size() - 1;
    for (size_t i = 0; i < hashes_.size(); ++i) {
      size_t slot = add_to_hash(0, hashes_[i]) & mask;
      while (firsts[slot] != 0 && hashes_[firsts[slot] - 1] != hashes_[i]) slot = (slot + 1) & mask;
      if (firsts[slot] == 0)
        firsts[slot] = static_cast<uint32_t>(i + 1);
      else
        recurs[i] = recurs[firsts[slot] - 1] = 1;
    }
    return recurs;
  }

  // For each start from `first` to `count` - 1, how far `text` agrees from there with `pattern`. `own` has
  // the same for the pattern against itself, and is `lengths` while that is being found.
  template <class Iterator>
  static void match(Iterator pattern, size_t pattern_size, const std::vector<uint32_t>& own, Iterator text,
                    size_t text_size, size_t first, size_t count, std::vector<uint32_t>& lengths) {
    if (lengths.size() < count) lengths.resize(count);
    size_t left = 0;
    size_t right = 0;
    for (size_t i = first; i < count; ++i) {
      size_t length = i < right ? std::min<size_t>(own[i - left], right - i) : 0;
      if (i + length >= right) {
        while (length < pattern_size && i + length < text_size && pattern[length] == text[i + length])
          ++length;
        left = i;
        right = i + length;
      }
      lengths[i] = static_cast<uint32_t>(length);
    }
  }

  // Of those with a whole turn just before the middle. `ahead` and `behind` say how far each side agrees with
  // itself, going away from the middle.
  template <class Iterator>
  Repetition best_ending_at(Iterator middle, size_t before, size_t after, const std::vector<uint32_t>& ahead,
                            const std::vector<uint32_t>& behind) {
    match(middle, after, ahead, middle - before, before + after, 0, before, across_);
    Repetition best;
    for (size_t period = 1; period <= before; ++period) {
      size_t back = period < before ? behind[period] : 0;
      size_t forth = across_[before - period];
      if (back + forth < std::max(period, best.saved + 1)) continue;
      size_t saved = (back + forth) / period * period;
      if (saved > best.saved) best = {period, back + period, forth, saved};
    }
    return best;
  }

  void search(size_t begin, size_t end) {
    if (end - begin < 2) return;
    size_t before = (end - begin) / 2;
    size_t after = end - begin - before;
    const uint64_t* forward = hashes_.data() + begin + before;
    std::reverse_iterator backward(forward);
    match(forward, after, ahead_, forward, after, 1, after + 1, ahead_);
    match(backward, before, behind_, backward, before, 1, before + 1, behind_);
    Repetition best = best_ending_at(forward, before, after, ahead_, behind_);
    Repetition mirrored = best_ending_at(backward, after, before, behind_, ahead_);
    std::swap(mirrored.before, mirrored.after);
    if (mirrored.saved > best.saved) best = mirrored;

    size_t first = begin + before - best.before;
    Loop loop{first, best.period, (best.before + best.after) / best.period};
    search(begin, first);
    if (best.saved > 0) loops_.push_back(loop);
    search(loop.end(), end);
  }

  std::span<const uint64_t> hashes_;
  std::vector<uint32_t> ahead_;
  std::vector<uint32_t> behind_;
  std::vector<uint32_t> across_;
  std::vector<Loop> loops_;
};

uint64_t hash_of_lists(const Lists& lists) {
  uint64_t hash = 0;
  auto add = [&](const auto& values) {
    hash = add_to_hash(hash, values.size());
    for (int64_t value : values) hash = add_to_hash(hash, value);
  };
  add(lists.send_counts);
  add(lists.recv_counts);
  add(lists.destinations);
  add(lists.sources);
  add(lists.requests);
  add(lists.extents);
  add(lists.periods);
  for (const RequestKey& key : lists.keys)
    for (int64_t value : {key.source, key.destination, key.tag}) hash = add_to_hash(hash, value);
  return hash;
}

}  // namespace

uint64_t exact_hash(const Action& action) {
  auto pair = [](int32_t high, int32_t low) { return uint64_t{uint32_t(high)} << 32 | uint32_t(low); };
  auto address = [](const void* pointer) -> uint64_t { return reinterpret_cast<uintptr_t>(pointer); };
  // Short chains, which the processor works on side by side.
  auto chain = [](auto... values) {
    uint64_t hash = 0;
    ((hash = add_to_hash(hash, static_cast<uint64_t>(values))), ...);
    return hash;
  };
  auto side = [&](const Side& of) { return chain(pair(of.peer, of.tag), of.count, address(of.type)); };
  uint64_t variants = 0;
  for (auto code :
       {uint8_t(action.kind), uint8_t(action.mode), uint8_t(action.collective), uint8_t(action.reduction),
        uint8_t(action.rma), uint8_t(action.epoch), uint8_t(action.object)})
    variants = variants << 8 | code;
  return chain(
      chain(variants, pair(action.flags, action.request), pair(action.root, action.level),
            action.object_number),
      side(action.send), side(action.recv),
      chain(std::bit_cast<uint64_t>(action.amount), action.work, std::bit_cast<uint64_t>(action.uncounted)),
      chain(std::bit_cast<uint64_t>(action.seconds), action.polls, action.received),
      chain(address(action.comm), address(action.site), address(action.label)),
      action.lists != nullptr ? hash_of_lists(*action.lists) : 0);
}

std::vector<Loop> find_loops(std::span<const uint64_t> hashes) { return LoopSearch(hashes).run(); }

void LoopFinder::add_outside_loop(uint64_t hash) {
  close_loop();
  window_.push_back(hash);
  if (window_.size() >= capacity_) settle_half();
}

void LoopFinder::end_turn() {
  matched_ = 0;
  ++open_->turns;
  settled_ = open_->end();
}

void LoopFinder::close_loop() {
  if (!open_) return;
  ended_.push_back(*open_);
  open_.reset();
  window_.resize(matched_);
}

// A loop that starts in the second half may yet turn out to be inside another.
void LoopFinder::settle_half() {
  size_t half = window_.size() / 2;
  size_t done = half;
  for (Loop loop : find_loops(window_)) {
    if (loop.first >= half) break;
    auto body = window_.begin() + static_cast<ptrdiff_t>(loop.first);
    size_t rest = window_.size() - loop.end();
    Loop placed{settled_ + loop.first, loop.length, loop.turns};
    if (rest < loop.length && std::equal(window_.end() - static_cast<ptrdiff_t>(rest), window_.end(), body)) {
      window_.erase(window_.begin(), body);
      window_.resize(loop.length);
      matched_ = rest;
      open_ = placed;
      settled_ = placed.end();
      return;
    }
    ended_.push_back(placed);
    done = std::max<size_t>(done, loop.end());
  }
  window_.erase(window_.begin(), window_.begin() + static_cast<ptrdiff_t>(done));
  settled_ += done;
}

std::vector<Loop> LoopFinder::take_ended() { return std::exchange(ended_, {}); }

std::vector<Loop> LoopFinder::finish() {
  close_loop();
  for (Loop loop : find_loops(window_)) ended_.push_back({settled_ + loop.first, loop.length, loop.turns});
  window_.clear();
  settled_ = 0;
  return take_ended();
}

}  // namespace ti
