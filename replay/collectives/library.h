// Turns a trace's collectives into calls, and picks an algorithm for each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "replay/collectives/call.h"

namespace ti::collectives {

// An MPI library's decision rules. It is asked only about calls on two or more ranks.
using Chooser = Algorithm (*)(const Call& call);

class Library final : public Collectives {
 public:
  // Each of `overrides` is COLLECTIVE:ALGORITHM. Throws InputError for an unknown name.
  Library(Chooser chooser, const std::vector<std::string>& overrides);

  void plan(const CollectiveCall& call, Schedule& schedule) const override;
  Algorithm choose(const Call& call) const;

 private:
  Chooser chooser_;
  std::map<Collective, Algorithm> overrides_;
};

}  // namespace ti::collectives
