#include "replay/shortcuts/bookmarks.h"

#include <algorithm>

namespace ti::shortcuts {

// Each takes about 10 kB. The number is even.
Bookmarks::Bookmarks(Rank ranks) : most_(2 * static_cast<size_t>(std::min(16, 2048 / std::max(ranks, 1)))) {}

void Bookmarks::add(const Reader& reader, Rank rank) {
  static Warnings never_read;
  std::unique_ptr<Reader> fork = most_ > 0 ? reader.fork(rank, never_read) : nullptr;
  if (fork == nullptr) return;
  readers_.push_back(std::move(fork));
  if (readers_.size() == most_) {
    for (size_t i = 0; i < most_ / 2; ++i) readers_[i] = readers_[2 * i + 1];
    readers_.resize(most_ / 2);
    spacing_ *= 2;
  }
  next_ += spacing_;
}

std::unique_ptr<Reader> Bookmarks::jump(Rank rank, uint64_t from, uint64_t to, Warnings& warnings) const {
  uint64_t passed = std::min<uint64_t>(readers_.size(), to / spacing_);
  if (passed * spacing_ <= from) return nullptr;
  std::unique_ptr<Reader> reader = readers_[passed - 1]->fork(rank, warnings);
  reader->skip(rank, to - passed * spacing_);
  return reader;
}

}  // namespace ti::shortcuts
