// Which turns of a long loop a replay runs, when it means to skip the others.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace ti {

// The turns that are run: a warm-up, a trial, a sample as long as the trial, and a few more. The sample also
// stands for the turns that are left out after it, which is right if the trial took as long on every rank.
struct LoopCut {
  enum Mark : uint8_t { entry, trial, sample, sample_end, exit, marks };
  static constexpr std::array all_marks = {entry, trial, sample, sample_end, exit};

  std::array<int64_t, marks> at;  // The turns run before each mark.
  int64_t copies;                 // Of the sample, that are left out.

  int64_t window() const { return at[sample] - at[trial]; }
  int64_t skipped() const { return copies * window(); }
};

struct CutShape {
  int64_t warm_up = 0;
  int64_t window = 0;  // 0 cuts nothing.
  int64_t cool_down = 0;

  // None if it would not save half of the turns.
  std::optional<LoopCut> cut(int64_t turns) const {
    int64_t end = warm_up + 2 * window;
    if (window == 0 || 2 * (end + cool_down) > turns) return std::nullopt;
    int64_t copies = (turns - end - cool_down) / window;
    return LoopCut{{0, warm_up, warm_up + window, end, turns - copies * window}, copies};
  }
};

}  // namespace ti
