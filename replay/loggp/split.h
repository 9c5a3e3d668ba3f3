// Which ranks each part of a replay has: blocks of about equal size. Where the ranks of a host share its card
// and its memory, one part has them all.
#pragma once

#include <algorithm>
#include <vector>

#include "replay/scenario.h"

namespace ti::loggp {

class Split {
 public:
  Split(const Scenario& scenario, int parts) {
    const std::vector<HostId>& host_of_rank = *scenario.host_of_rank;
    auto ranks = static_cast<Rank>(host_of_rank.size());
    for (int64_t part = 0; part <= parts; ++part)
      firsts_.push_back(static_cast<Rank>((ranks * part + parts - 1) / parts));
    if (parts == 1 || !scenario.shares_hosts) return;
    std::vector<Rank> end_of_host(std::ranges::max(host_of_rank) + 1);
    for (Rank rank = 0; rank < ranks; ++rank) end_of_host[host_of_rank[rank]] = rank + 1;
    Rank passed = 0;
    Rank cut = 0;
    for (Rank& first : firsts_) {
      for (cut = std::max(cut, first); passed < cut; ++passed)
        cut = std::max(cut, end_of_host[host_of_rank[passed]]);
      first = cut;
    }
  }

  int parts() const { return static_cast<int>(firsts_.size()) - 1; }
  Rank first_of(int part) const { return firsts_[part]; }
  int part_of(Rank rank) const {
    return static_cast<int>(std::ranges::upper_bound(firsts_, rank) - firsts_.begin()) - 1;
  }

 private:
  std::vector<Rank> firsts_;  // And the end of the last.
};

}  // namespace ti::loggp
