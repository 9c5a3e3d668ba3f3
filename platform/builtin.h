// The platform of a replay that names none: equal nodes around one switch that never saturates.
#pragma once

#include <memory>

#include "platform/network.h"

namespace ti {

struct BuiltinCluster {
  uint32_t nodes = 1;
  int32_t cores = 1;
  double latency = 2e-6;      // From one node to another.
  double bandwidth = 12.5e9;  // Of each node, in each direction.
};

// Its config switches off SimGrid's corrections, so a user would measure just these figures on it.
std::unique_ptr<Network> make_builtin_cluster(const BuiltinCluster& cluster);

}  // namespace ti
