#include "replay/collectives/call.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace ti::collectives {
namespace {

// Sums of a few of these still fit.
constexpr int64_t largest_size = int64_t{1} << 60;

int64_t saturated_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? largest_size : std::min(product, largest_size);
}

}  // namespace

int64_t Counts::bytes(Rank first, Rank end) const {
  if (end <= first) return 0;
  if (list_ == nullptr) return saturated_product(each_ * element_size_, end - first);
  return std::accumulate(list_->begin() + first, list_->begin() + end, int64_t{0}) * element_size_;
}

bool Counts::all_equal() const {
  return list_ == nullptr || std::ranges::adjacent_find(*list_, std::not_equal_to()) == list_->end();
}

int64_t Call::bytes(int64_t blocks) const { return saturated_product(bytes(), blocks); }

Call Call::phase(Collective other, Rank other_root, int64_t other_count) const {
  Call call = *this;
  call.kind = other;
  call.in_place = false;
  call.root = other_root;
  call.count = other_count;
  call.send = call.recv = Counts(other_count, element_size);
  return call;
}

bool moves_nothing(const Call& call) {
  using enum Collective;
  switch (call.kind) {
    case barrier:
    case gatherv:
    case scatterv:
    case alltoallv:
    case alltoallw:
    case split:
    case duplicate: return false;
    case allgatherv: return call.recv.bytes(0, call.size) == 0;
    default: return call.bytes() == 0;
  }
}

void with_root_swapped(Algorithm algorithm, const Call& call, Schedule& schedule) {
  auto swapped = [&](Rank rank) { return rank == call.root ? 0 : rank == 0 ? call.root : rank; };
  Call renumbered = call;
  renumbered.rank = swapped(call.rank);
  renumbered.root = 0;
  size_t first = schedule.steps().size();
  algorithm(renumbered, schedule);
  for (size_t i = first; i < schedule.steps().size(); ++i)
    schedule.steps()[i].peer = swapped(schedule.steps()[i].peer);
}

}  // namespace ti::collectives
