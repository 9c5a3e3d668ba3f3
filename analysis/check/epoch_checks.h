// Finds one-sided calls outside an epoch, and locks within the epoch of a fence.
//
// A fence opens an epoch only if a transfer and another fence follow. Programs do take turns between fences
// and locks, and then a lock lies between a fence that closes one epoch and a fence that opens the next. So a
// lock between fences is a fault only if such a transfer shares its stretch, or if the window's fences never
// have one, and so can only be meant for the lock's.
#pragma once

#include <map>
#include <optional>

#include "analysis/check/findings.h"
#include "semantics/epochs.h"

namespace ti::check {

class EpochChecks {
 public:
  explicit EpochChecks(Findings& findings) : findings_(findings) {}

  // For an epoch or rma action, with the epochs that were open before it.
  void see(Rank rank, const Action& action, const semantics::OpenEpochs& open);
  // The rank has reached MPI_Finalize or the end of a whole trace.
  void finish(Rank rank);
  // No rank will do any more.
  void conclude();

 private:
  // What a rank has done on a window since its last fence.
  struct Stretch {
    std::optional<Call> transfer;  // The first that only a later fence can complete.
    std::optional<Call> lock;      // The first.
    bool used_lock = false;
  };
  // On all ranks.
  struct Window {
    bool has_fenced_transfers = false;
    std::map<std::pair<Rank, const Site*>, Call> locks_between_fences;
  };

  void see_transfer(Rank rank, const Action& action, const semantics::OpenEpochs& open, Stretch& stretch);
  void report_lock(const Call& lock);

  Findings& findings_;
  std::map<Rank, std::map<uint64_t, Stretch>> stretches_;
  std::map<uint64_t, Window> windows_;
};

}  // namespace ti::check
