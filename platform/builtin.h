// Platforms that need no file: equal nodes, as many as a trace needs, in one of a few topologies.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "platform/network.h"

namespace ti {

// What one pair of ranks gets within a node.
inline constexpr Link assumed_shared_memory{
    .bandwidth = 10e9, .latency = 0.3e-6, .fatpipe = true, .loopback = true};

// The first has one switch that never saturates.
enum class Topology : uint8_t { flat, fat_tree, dragonfly, torus };
inline constexpr const char* topology_names[] = {"flat", "fat-tree", "dragonfly", "torus"};

inline constexpr uint32_t nodes_on_a_switch = 16;  // In a fat tree or a dragonfly.

struct BuiltinCluster {
  std::string name = "built-in cluster";
  double latency = 2e-6;          // From one node to the nearest other.
  double bandwidth = 12.5e9;      // Of each node, in each direction.
  std::optional<double> limiter;  // Of each node, in both directions together.
  Link loopback = assumed_shared_memory;
  std::vector<Property> config;
  uint32_t nodes = 1;
  int32_t cores = 1;
  Topology topology = Topology::flat;
  double taper = 1;  // The nodes below a narrow place have this many times its bandwidth.
};

// Its config switches off SimGrid's corrections, so a user would measure just these figures on it.
std::unique_ptr<Network> make_builtin_cluster(const BuiltinCluster& cluster);

// What make_builtin_cluster() needs to make `platform` again. Empty unless that is one flat cluster with no
// backbone.
std::optional<BuiltinCluster> as_builtin_cluster(const Platform& platform);

// "a fat tree of 4 switches, tapered 2:1". Empty for a flat cluster.
std::string describe_topology(const BuiltinCluster& cluster);
// False if the nodes are too few for any message to meet a tapered link.
bool feels_taper(const BuiltinCluster& cluster);

}  // namespace ti
