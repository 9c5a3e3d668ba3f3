// Which epochs each rank has open on each window.
#pragma once

#include <map>
#include <set>

#include "trace/action.h"

namespace ti::semantics {

// Peers are world ranks.
struct OpenEpochs {
  bool fenced = false;     // Its last fence opened one.
  std::set<Rank> locked;   // With any_source for MPI_Win_lock_all.
  std::set<Rank> targets;  // Of an MPI_Win_start.
  std::set<Rank> origins;  // Of an MPI_Win_post.

  // Whether a lock or a start lets the rank access `target`.
  bool names(Rank target) const {
    return locked.contains(target) || locked.contains(any_source) || targets.contains(target);
  }
};

class Epochs {
 public:
  OpenEpochs& of(Rank rank, const Communicator& window) { return open_[{rank, window.id()}]; }

 private:
  std::map<std::pair<Rank, uint64_t>, OpenEpochs> open_;
};

}  // namespace ti::semantics
