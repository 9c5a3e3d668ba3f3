// Finds the steps that all ranks of a trace repeat, and leaves most of them out.
//
// A rank's calls and sizes say where its steps are. Compute may change within such a loop, at other steps on
// each rank; what lies between any rank's changes repeats on all.
#pragma once

#include <memory>
#include <vector>

#include "replay/engine/repeats.h"
#include "replay/shortcuts/bookmarks.h"
#include "trace/loops.h"
#include "trace/trace.h"

namespace ti::shortcuts {

struct RepeatedSteps {
  // By rank. All have as many loops, and the same number of turns in each.
  std::vector<std::vector<Loop>> loops;
  std::vector<bool> ranks_meet;      // For each of those loops, as in CutFacts.
  uint64_t actions = 0;              // Of all ranks, in loops or not.
  std::vector<Bookmarks> bookmarks;  // By rank.
};

// Reads the trace, unless its format knows its loops or its first rank has none.
RepeatedSteps find_repeated_steps(const Trace& trace, ComputeSource compute);

class ShortenedTrace final : public Trace {
 public:
  // `whole` must outlive it.
  ShortenedTrace(const Trace& whole, const RepeatedSteps& steps, const CutShape& shape);

  const TraceInfo& info() const override { return whole_.info(); }
  std::string file_of(Rank rank) const override { return whole_.file_of(rank); }
  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override;

  const std::vector<std::vector<engine::StepMark>>& marks() const { return marks_; }
  uint64_t skipped_actions() const { return skipped_actions_; }
  // How many of the whole trace's actions one that is kept stands for.
  int64_t times(Rank rank, uint64_t action) const;

  struct Gap {
    uint64_t at;  // Among the actions that are kept.
    uint64_t length;
  };

 private:
  const Trace& whole_;
  std::vector<Bookmarks> bookmarks_;
  std::vector<std::vector<Gap>> gaps_;
  std::vector<std::vector<engine::StepMark>> marks_;
  uint64_t skipped_actions_ = 0;
};

}  // namespace ti::shortcuts
