#include "export/selection.h"

#include <fmt/core.h>

#include <charconv>

#include "support/error.h"
#include "support/text.h"

namespace ti {

std::vector<bool> parse_rank_list(std::string_view text, Rank count) {
  std::vector<bool> ranks(count);
  for (std::string_view range : split(text, ',')) {
    auto to_rank = [&](std::string_view digits) {
      uint64_t rank = 0;
      auto [end, error] = std::from_chars(digits.begin(), digits.end(), rank);
      if (error != std::errc() || end != digits.end())
        throw InputError(fmt::format("'{}' is not a rank or a range, as in 0-3,8", range));
      if (rank >= static_cast<uint64_t>(count))
        throw InputError(fmt::format("there is no rank {}; the trace has {}", rank, counted(count, "rank")));
      return rank;
    };
    size_t dash = range.find('-');
    uint64_t first = to_rank(trimmed(range.substr(0, dash)));
    uint64_t last = dash == range.npos ? first : to_rank(trimmed(range.substr(dash + 1)));
    if (last < first) throw InputError(fmt::format("the range {} runs backwards", range));
    for (uint64_t rank = first; rank <= last; ++rank) ranks[rank] = true;
  }
  return ranks;
}

}  // namespace ti
