// What one rank's actions show by themselves: refused calls, wrong arguments, a missing end, and leaks.
#pragma once

#include <map>

#include "analysis/check/findings.h"

namespace ti::check {

class RankChecks {
 public:
  explicit RankChecks(Findings& findings) : findings_(findings) {}

  // False for the plain messages that most of a trace is.
  static bool concerns(const Action& action) {
    return action.label != nullptr || (action.kind != Kind::send && action.kind != Kind::recv);
  }
  void see(Rank rank, const Action& action);
  // The rank has reached MPI_Finalize or the end of a whole trace.
  void finish(Rank rank);

  // True if a rank ended in a fault that stops the whole run.
  bool explains_cut_off() const { return explains_cut_off_; }

 private:
  void see_end(Rank rank, const Action& action);

  Findings& findings_;
  bool explains_cut_off_ = false;
  std::map<Rank, Call> inits_;
  std::map<std::tuple<Rank, Object, int32_t>, Call> objects_;
};

}  // namespace ti::check
