// Places in a rank's actions, kept during one pass, from which a later one can go on without reading all that
// it skips.
#pragma once

#include <memory>
#include <vector>

#include "trace/trace.h"

namespace ti::shortcuts {

class Bookmarks {
 public:
  // All `ranks` share a fixed number.
  explicit Bookmarks(Rank ranks);

  // To be called now and then, with the number of actions read so far.
  void pass(const Reader& reader, Rank rank, uint64_t actions) {
    if (actions >= next_) add(reader, rank, actions);
  }
  // A new reader that stands before action `to`. Null if no bookmark after `from` leads there.
  std::unique_ptr<Reader> jump(Rank rank, uint64_t from, uint64_t to, Warnings& warnings) const;

 private:
  struct Mark {
    uint64_t actions;
    std::shared_ptr<const Reader> reader;
  };

  void add(const Reader& reader, Rank rank, uint64_t actions);

  size_t most_;
  uint64_t spacing_ = 4096;
  uint64_t next_ = spacing_;
  std::vector<Mark> marks_;  // About `spacing_` actions apart.
};

}  // namespace ti::shortcuts
