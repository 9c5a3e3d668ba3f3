// Turns a trace's collectives into calls, and picks an algorithm for each.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "replay/collectives/levels.h"

namespace ti::collectives {

// An MPI library's decision rules. It is asked only about calls on two or more ranks.
using Chooser = Algorithm (*)(const Call& call);

class Library final : public Collectives {
 public:
  // Each of `overrides` is COLLECTIVE:ALGORITHM. Throws InputError for an unknown name. Without
  // `host_of_rank`, each rank has a node to itself.
  Library(Chooser chooser, const std::vector<std::string>& overrides,
          std::shared_ptr<const std::vector<HostId>> host_of_rank = nullptr);

  void plan(const CollectiveCall& call, Schedule& schedule) const override;
  Algorithm choose(const Call& call) const;

 private:
  const Levels* levels_of(const Communicator& comm) const;

  Chooser chooser_;
  std::map<Collective, Algorithm> overrides_;
  std::shared_ptr<const std::vector<HostId>> host_of_rank_;
  std::optional<Levels> world_levels_;
  // Of other communicators, by id, as they are met.
  mutable std::shared_mutex mutex_;
  mutable std::unordered_map<uint64_t, Levels> levels_;
};

}  // namespace ti::collectives
