// The part of a run that an export holds.
#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "trace/definitions.h"

namespace ti {

struct RunSelection {
  std::vector<bool> ranks;  // Empty for all.
  double since = 0;
  double until = INFINITY;

  bool is_whole() const { return ranks.empty() && since == 0 && std::isinf(until); }
  bool has(Rank rank) const { return ranks.empty() || ranks[rank]; }
  // What only touches it is left out, unless it takes no time.
  bool has(Rank rank, double begin, double end) const {
    return has(rank) && (begin == end ? begin >= since && begin <= until : end > since && begin < until);
  }
};

// "0-3,8", of a run with `count` ranks. Throws InputError.
std::vector<bool> parse_rank_list(std::string_view text, Rank count);

}  // namespace ti
