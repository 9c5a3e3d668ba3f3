#include "support/nearest.h"

#include <algorithm>
#include <cctype>
#include <limits>

namespace ti {
namespace {

constexpr size_t longest_compared = 128;
constexpr int edit_cost = 4;
constexpr int case_cost = 1;

int substitution_cost(unsigned char a, unsigned char b) {
  if (a == b) return 0;
  return std::tolower(a) == std::tolower(b) ? case_cost : edit_cost;
}

// Edit distance in which two swapped neighbours are one edit.
int distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<int>> cost(a.size() + 1, std::vector<int>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = static_cast<int>(i + j) * edit_cost;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + edit_cost, cost[i][j - 1] + edit_cost,
                             cost[i - 1][j - 1] + substitution_cost(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + edit_cost);
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  std::string best;
  int least = std::numeric_limits<int>::max();
  for (const std::string& candidate : candidates) {
    int edits = distance(word.substr(0, longest_compared), candidate);
    if (edits < least) {
      least = edits;
      best = candidate;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  std::string best = nearest(word, candidates);
  return best.empty() ? "" : "; did you mean '" + best + "'?";
}

}  // namespace ti
