#include "scale/main_loop.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace ti::scale {
namespace {

double compute_in(const CallSummaries& calls, uint64_t first, uint64_t length) {
  auto part = std::span(calls.compute).subspan(first, length);
  return std::accumulate(part.begin(), part.end(), 0.0);
}

std::optional<Loop> heaviest_loop(const CallSummaries& calls, uint64_t first, uint64_t length) {
  std::vector<Loop> loops = find_loops(std::span(calls.hashes).subspan(first, length));
  if (loops.empty()) return std::nullopt;
  for (Loop& loop : loops) loop.first += first;
  double all = std::max(compute_in(calls, first, length), 1.0);
  return std::ranges::max(loops, {}, [&](const Loop& loop) {
    uint64_t size = loop.end() - loop.first;
    return compute_in(calls, loop.first, size) / all +
           static_cast<double>(size) / static_cast<double>(length);
  });
}

// A turn is several steps if it is mostly one even loop, and has no other messages.
int64_t steps_in(const CallSummaries& calls, uint64_t first, uint64_t length) {
  std::optional<Loop> inner = heaviest_loop(calls, first, length);
  if (!inner) return 1;
  double of_step = compute_in(calls, inner->first + inner->length, inner->length);
  if (2 * of_step * static_cast<double>(inner->turns) <= compute_in(calls, first, length)) return 1;
  auto step = std::span(calls.hashes).subspan(inner->first, inner->length);
  std::set<uint64_t> in_step(step.begin(), step.end());
  for (uint64_t i = first; i < first + length; ++i)
    if (calls.is_message[i] && !in_step.contains(calls.hashes[i])) return 1;
  return std::ranges::count(std::span(calls.hashes).subspan(first, length), step[0]) /
         std::ranges::count(step, step[0]);
}

}  // namespace

std::optional<MainLoop> find_main_loop(const CallSummaries& calls) {
  std::optional<Loop> loop = heaviest_loop(calls, 0, calls.hashes.size());
  if (!loop) return std::nullopt;
  uint64_t last_turn = loop->end() - loop->length;
  uint64_t more = 0;
  while (loop->end() + more < calls.hashes.size() &&
         calls.hashes[loop->end() + more] == calls.hashes[last_turn + more])
    ++more;
  // Compute comes with the call after it, which is another one once the loop has ended.
  bool has_one_more =
      more > 0 && loop->end() + more < calls.hashes.size() &&
      2 * compute_in(calls, loop->end() + 1, more) > compute_in(calls, last_turn, loop->length);
  return MainLoop{*loop, static_cast<int64_t>(loop->turns) + (has_one_more ? 1 : 0),
                  steps_in(calls, last_turn, loop->length)};
}

}  // namespace ti::scale
