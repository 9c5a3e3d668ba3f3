#include "platform/builtin.h"

#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "platform/zones/cluster.h"
#include "support/text.h"

namespace ti {
namespace {

constexpr double core_speed = 1e9;

constexpr uint32_t switches_in_a_pod = 16;
constexpr uint32_t switches_in_a_group = 8;
// Of one more switch and the cable to it.
constexpr double hop_latency = 0.25e-6;

uint32_t parts_of(uint32_t whole, uint32_t each) { return (whole + each - 1) / each; }

// As near to a cube as holds the nodes.
std::array<uint32_t, 3> torus_sides(uint32_t nodes) {
  auto x = static_cast<uint32_t>(std::ceil(std::cbrt(nodes) - 1e-9));
  auto y = static_cast<uint32_t>(std::ceil(std::sqrt(parts_of(nodes, x))));
  return {x, y, parts_of(nodes, x * y)};
}

void add_nodes(Network& network, const BuiltinCluster& cluster) {
  ClusterSpec spec{.id = "cluster",
                   .prefix = "node-",
                   .numbers = {{{0, cluster.nodes}}},
                   .host = {core_speed, cluster.cores},
                   .link = {cluster.bandwidth, cluster.latency / 2},
                   .loopback = cluster.loopback,
                   .limiter = cluster.limiter};
  double hop = std::min(hop_latency, cluster.latency / 2);
  double narrow = cluster.bandwidth / cluster.taper;
  // A route crosses each tier's link twice: two more switches in a tree, one more within a group.
  switch (cluster.topology) {
    case Topology::flat: add_flat_cluster(network, nullptr, spec); return;
    case Topology::fat_tree:
      add_tiers(network, spec,
                {{"switch", "spine", nodes_on_a_switch, {narrow, hop}},
                 {"pod", "core", nodes_on_a_switch * switches_in_a_pod, {narrow, hop}}});
      return;
    case Topology::dragonfly:
      add_tiers(network, spec,
                {{"switch", "group", nodes_on_a_switch, {cluster.bandwidth, hop / 2}},
                 {"group", "other_groups", nodes_on_a_switch * switches_in_a_group, {narrow, hop}}});
      return;
    case Topology::torus:
      std::array<uint32_t, 3> sides = torus_sides(cluster.nodes);
      spec.numbers = {{{0, sides[0] * sides[1] * sides[2]}}};
      spec.topo_parameters = fmt::format("{}", fmt::join(sides, ","));
      spec.access = {cluster.bandwidth, (cluster.latency - hop) / 2};
      spec.link = {narrow, hop};
      add_torus(network, nullptr, spec);
  }
}

}  // namespace

std::unique_ptr<Network> make_builtin_cluster(const BuiltinCluster& cluster) {
  auto network = std::make_unique<Network>(cluster.name);
  add_nodes(*network, cluster);
  for (auto [key, value] : {std::pair("smpi/lat-factor", ""),
                            {"smpi/bw-factor", ""},
                            {"network/crosstraffic", "0"},
                            {"network/TCP-gamma", "0"}})
    network->add_config({key, value, cluster.name});
  for (Property property : cluster.config) {
    if (property.file.empty()) property.file = cluster.name;
    network->add_config(std::move(property));
  }
  return network;
}

std::optional<BuiltinCluster> as_builtin_cluster(const Platform& platform) {
  // Two cables, and perhaps a limiter outside each.
  std::vector<Hop> hops = platform.uniform_route();
  if (hops.size() != 2 && hops.size() != 4) return std::nullopt;
  const Hop& cable = hops[hops.size() / 2];
  std::vector<LinkId> within;
  platform.route(0, 0, within);
  const std::vector<Link>& links = platform.links();
  if (cable.stride != 2 || within.size() != 1) return std::nullopt;
  BuiltinCluster cluster{.latency = 2 * links[cable.first].latency,
                         .bandwidth = links[cable.first].bandwidth,
                         .loopback = links[within[0]],
                         .config = platform.config(),
                         .cores = platform.hosts()[0].cores};
  if (hops.size() == 4) cluster.limiter = links[hops[0].first].bandwidth;
  return cluster;
}

std::string describe_topology(const BuiltinCluster& cluster) {
  std::string taper = cluster.taper == 1 ? "" : fmt::format(", tapered {:g}:1", cluster.taper);
  uint32_t switches = parts_of(cluster.nodes, nodes_on_a_switch);
  switch (cluster.topology) {
    case Topology::flat: break;
    case Topology::fat_tree:
      return "a fat tree of " + counted(switches, "leaf switch", "leaf switches") + taper;
    case Topology::dragonfly:
      return "a dragonfly of " + counted(parts_of(switches, switches_in_a_group), "group") + taper;
    case Topology::torus:
      return fmt::format("a {} torus{}", fmt::join(torus_sides(cluster.nodes), "x"), taper);
  }
  return "";
}

bool feels_taper(const BuiltinCluster& cluster) {
  return cluster.topology != Topology::flat &&
         cluster.nodes > (cluster.topology == Topology::fat_tree    ? nodes_on_a_switch
                          : cluster.topology == Topology::dragonfly ? nodes_on_a_switch * switches_in_a_group
                                                                    : 1);
}

}  // namespace ti
