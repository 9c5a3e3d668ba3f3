// Hands each rank its next action, and tells the user how far that has come.
#pragma once

#include <chrono>

#include "replay/engine/job.h"
#include "replay/engine/reporter.h"

namespace ti::engine {

class Feed {
 public:
  // For ranks `first` to `end` - 1. `reporter` may be null.
  Feed(const Job& job, Rank first, Rank end, Reporter* reporter, Repeats& repeats)
      : reader_(job.trace.read(first, end, job.warnings)),
        reporter_(reporter),
        steps_(job.cuts.steps.empty() ? nullptr : &repeats),
        progress_(first == 0 && job.control.progress ? &job.control.progress : nullptr) {}

  // Valid until the next call. Null if the rank has no more.
  TI_INLINE const Action* next(RankState& rank) {
    if (--until_progress_ == 0) show_progress();
    if (steps_ != nullptr) steps_->before_action(rank);
    if (!reader_->next(rank.rank, action_)) return nullptr;
    if (reporter_ != nullptr) reporter_->action_began(rank, action_);
    ++rank.actions;
    rank.site = action_.site;
    rank.line = static_cast<uint32_t>(action_.line);
    return &action_;
  }

  const Reader& reader() const { return *reader_; }

  // For work that takes long between two actions, too.
  [[gnu::noinline]] void show_progress() {
    until_progress_ = actions_between_progress;
    if (progress_ == nullptr || std::chrono::steady_clock::now() < next_progress_) return;
    // A reader may have to ask every rank.
    (*progress_)(reader_->progress());
    next_progress_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  }

 private:
  static constexpr uint32_t actions_between_progress = 1 << 18;

  std::unique_ptr<Reader> reader_;
  Reporter* reporter_;
  Repeats* steps_;  // Null unless steps are cut.
  const std::function<void(double)>* progress_;
  uint32_t until_progress_ = actions_between_progress;
  std::chrono::steady_clock::time_point next_progress_;
  Action action_;
};

}  // namespace ti::engine
