// Platforms that need no file: equal nodes around one switch that never saturates, as many as a trace needs.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "platform/network.h"

namespace ti {

// What one pair of ranks gets within a node.
inline constexpr Link assumed_shared_memory{
    .bandwidth = 10e9, .latency = 0.3e-6, .fatpipe = true, .loopback = true};

struct BuiltinCluster {
  std::string_view name = "built-in cluster";
  double latency = 2e-6;      // From one node to another.
  double bandwidth = 12.5e9;  // Of each node, in each direction.
  uint32_t nodes = 1;
  int32_t cores = 1;
};

// Common interconnects, with what MPI was measured to get from them.
std::span<const BuiltinCluster> named_clusters();

// Its config switches off SimGrid's corrections, so a user would measure just these figures on it.
std::unique_ptr<Network> make_builtin_cluster(const BuiltinCluster& cluster);

}  // namespace ti
