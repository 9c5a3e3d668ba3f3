#include "support/nearest.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace ti {
namespace {

constexpr size_t longest_compared = 128;
constexpr int most_edits = 2;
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

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  if (word.size() > longest_compared) return "";
  // One edit for every three characters, not counting the dashes of a flag, and any change of case.
  auto letters = static_cast<int>(word.size() - std::min(word.size(), word.find_first_not_of('-')));
  int least = std::min(letters / 3, most_edits) * edit_cost + edit_cost;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    bool abbreviates = letters >= 3 && candidate.starts_with(word);
    int cost = lower_case(word) == lower_case(candidate) ? case_cost : distance(word, candidate);
    if (abbreviates) cost = std::min(cost, 2 * edit_cost - 1);
    if (cost >= least) continue;
    least = cost;
    best = &candidate;
  }
  return best == nullptr ? "" : "; did you mean '" + *best + "'?";
}

}  // namespace ti
