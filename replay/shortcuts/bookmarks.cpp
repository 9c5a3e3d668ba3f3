#include "replay/shortcuts/bookmarks.h"

#include <algorithm>

namespace ti::shortcuts {

// Each takes about 10 kB. The number is even.
Bookmarks::Bookmarks(Rank ranks) : most_(2 * static_cast<size_t>(std::min(16, 2048 / std::max(ranks, 1)))) {}

void Bookmarks::add(const Reader& reader, Rank rank, uint64_t actions) {
  static Warnings never_read;
  std::unique_ptr<Reader> fork = most_ > 0 ? reader.fork(rank, never_read) : nullptr;
  if (fork == nullptr) return;
  marks_.push_back({actions, std::move(fork)});
  if (marks_.size() == most_) {
    for (size_t i = 0; i < most_ / 2; ++i) marks_[i] = marks_[2 * i + 1];
    marks_.resize(most_ / 2);
    spacing_ *= 2;
  }
  next_ += spacing_;
}

std::unique_ptr<Reader> Bookmarks::jump(Rank rank, uint64_t from, uint64_t to, Warnings& warnings) const {
  auto later = std::ranges::upper_bound(marks_, to, {}, &Mark::actions);
  if (later == marks_.begin() || later[-1].actions <= from) return nullptr;
  std::unique_ptr<Reader> reader = later[-1].reader->fork(rank, warnings);
  reader->skip(rank, to - later[-1].actions);
  return reader;
}

}  // namespace ti::shortcuts
