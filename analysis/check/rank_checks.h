// What one rank's actions show by themselves: refused calls, one-sided calls outside an epoch, and leaks.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "analysis/check/findings.h"

namespace ti::check {

class RankChecks {
 public:
  explicit RankChecks(Findings& findings) : findings_(findings) {}

  void see(Rank rank, const Action& action);
  // The rank has reached MPI_Finalize or the end of a whole trace.
  void finish(Rank rank);

 private:
  struct Window {
    bool fenced = false;
    std::optional<Call> unfenced;  // A call that only a later fence can complete.
    std::set<Rank> locked;         // any_source for all.
    std::set<Rank> started;
  };

  void see_epoch(Rank rank, const Action& action);
  void see_one_sided(Rank rank, const Action& action);

  Findings& findings_;
  std::map<std::pair<Rank, uint64_t>, Window> windows_;
  std::map<std::tuple<Rank, Object, int32_t>, Call> objects_;
};

}  // namespace ti::check
