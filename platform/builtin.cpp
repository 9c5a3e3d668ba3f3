#include "platform/builtin.h"

#include "platform/zones/cluster.h"

namespace ti {
namespace {

constexpr double core_speed = 1e9;
// What one pair of ranks gets from shared memory, whatever the other pairs do.
constexpr Link shared_memory{.bandwidth = 10e9, .latency = 0.3e-6, .fatpipe = true, .loopback = true};

}  // namespace

std::unique_ptr<Network> make_builtin_cluster(const BuiltinCluster& cluster) {
  const std::string source = "the built-in cluster";
  auto network = std::make_unique<Network>(source);
  add_flat_cluster(*network, nullptr,
                   {.id = "cluster",
                    .prefix = "node-",
                    .numbers = {{{0, cluster.nodes}}},
                    .host = {core_speed, cluster.cores},
                    .link = {cluster.bandwidth, cluster.latency / 2},
                    .loopback = shared_memory});
  for (auto [key, value] : {std::pair("smpi/lat-factor", ""),
                            {"smpi/bw-factor", ""},
                            {"network/crosstraffic", "0"},
                            {"network/TCP-gamma", "0"}})
    network->add_config({key, value, source});
  return network;
}

}  // namespace ti
