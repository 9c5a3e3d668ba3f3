// When a card or a memory is taken. LogGP's lanes have no common clock, so a later booking may be for an
// earlier time. It then gets the gaps that are left.
#pragma once

#include <algorithm>
#include <vector>

namespace ti::loggp {

class Calendar {
 public:
  // Takes `seconds` of what is free from `start` on, and says when that is over.
  double book(double start, double seconds) {
    auto first = std::ranges::lower_bound(taken_, start, {}, &Stretch::until);
    Stretch merged{start, start};
    auto next = first;
    for (; next != taken_.end() && next->from <= merged.until + seconds; ++next) {
      double gap = std::max(next->from - merged.until, 0.0);
      seconds = std::max(seconds - gap, 0.0);
      merged = {std::min(merged.from, next->from), next->until};
    }
    merged.until += seconds;
    taken_.insert(taken_.erase(first, next), merged);
    return merged.until;
  }

  // Keeps the cost of a booking from growing with the run.
  void forget_the_distant_past() {
    constexpr size_t kept = 128;
    if (taken_.size() > 2 * kept) taken_.erase(taken_.begin(), taken_.end() - kept);
  }

 private:
  struct Stretch {
    double from;
    double until;
  };

  std::vector<Stretch> taken_;  // In order, and apart.
};

}  // namespace ti::loggp
