#include "platform/builtin.h"

#include "platform/zones/cluster.h"

namespace ti {
namespace {

constexpr double core_speed = 1e9;

// docs/platforms.md gives the source of each figure.
constexpr BuiltinCluster named[] = {
    {"ethernet-1g", 82e-6, 116e6},       {"ethernet-10g", 55e-6, 671e6},
    {"omnipath-100g", 1.9e-6, 12.3e9},   {"infiniband-edr", 1.05e-6, 12.1e9},
    {"infiniband-hdr", 1.2e-6, 23.75e9}, {"infiniband-ndr", 2e-6, 50e9},
};

}  // namespace

std::span<const BuiltinCluster> named_clusters() { return named; }

std::unique_ptr<Network> make_builtin_cluster(const BuiltinCluster& cluster) {
  const std::string source(cluster.name);
  auto network = std::make_unique<Network>(source);
  add_flat_cluster(*network, nullptr,
                   {.id = "cluster",
                    .prefix = "node-",
                    .numbers = {{{0, cluster.nodes}}},
                    .host = {core_speed, cluster.cores},
                    .link = {cluster.bandwidth, cluster.latency / 2},
                    .loopback = assumed_shared_memory});
  for (auto [key, value] : {std::pair("smpi/lat-factor", ""),
                            {"smpi/bw-factor", ""},
                            {"network/crosstraffic", "0"},
                            {"network/TCP-gamma", "0"}})
    network->add_config({key, value, source});
  return network;
}

}  // namespace ti
