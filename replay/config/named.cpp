// docs/platforms.md gives the source of each figure.
#include "replay/config/named.h"

#include <fmt/core.h>

#include "replay/config/figures.h"
#include "support/error.h"

namespace ti::config {
namespace {

// A measured ping-pong, in microseconds, and the bandwidth of the link that it was measured on.
struct Shape {
  double bandwidth;
  Times microseconds;
};

// clang-format off
const Shape verbs{12.17e9, {{0, 1.00}, {128, 1.22}, {256, 1.69}, {1024, 2.04}, {4096, 3.17}, {8192, 4.43},
                            {16384, 6.09}, {65536, 11.25}, {262144, 25.99}, {4 << 20, 351.2}}};
const Shape roce{3.063e9, {{0, 1.38}, {128, 1.58}, {256, 2.08}, {1024, 2.79}, {4096, 5.66}, {8192, 7.92},
                           {16384, 10.56}, {65536, 26.95}, {262144, 92.16}, {4 << 20, 1377}}};
const Shape slingshot{11.42e9, {{0, 2.6}, {128, 2.71}, {256, 3.39}, {1024, 3.95}, {4096, 5.03}, {8192, 5.91},
                                {16384, 8.16}, {65536, 13.65}, {262144, 34.51}, {4 << 20, 370}}};
const Shape sockets{2.03e9, {{0, 32}, {1024, 37.2}, {4096, 47.9}, {8192, 56.8}, {32768, 110.8}, {131072, 280},
                             {4 << 20, 2280}}};
const Shape straight{1e9, {{0, 0}, {8192, 8.192}, {16384, 16.384}, {65536, 65.536}, {4 << 20, 4194.304}}};
// clang-format on

struct Named {
  const char* name;
  double latency;
  double bandwidth;  // Of one card.
  const Shape& shape;
  Transport transport;
  double rank_rate;                 // Of short messages.
  double node_rate;                 // 0 if it is assumed.
  double memory_bandwidth_of_core;  // Likewise.
  double cards = 1;
};

const Named machines[] = {
    {"ethernet-1g", 82e-6, 116e6, straight, Transport::tcp, 0.285e6},
    {"ethernet-10g", 32e-6, 1.177e9, sockets, Transport::tcp, 0.285e6},
    {"ethernet-25g", 1.38e-6, 3.063e9, roce, Transport::ucx, 5.3e6, 33e6},
    {"ethernet-100g", 1.67e-6, 12.25e9, verbs, Transport::ucx, 7.5e6, 110e6},
    {"omnipath-100g", 1.9e-6, 12.3e9, straight, Transport::psm2, 3.5e6},
    {"infiniband-edr", 1.05e-6, 12.1e9, verbs, Transport::ucx, 7.5e6, 110e6},
    {"infiniband-hdr", 1.2e-6, 23.75e9, verbs, Transport::ucx, 7.5e6, 110e6},
    {"infiniband-ndr", 1.2e-6, 50e9, verbs, Transport::ucx, 7.5e6, 110e6},
    {"slingshot-10", 2.6e-6, 11.4e9, slingshot, Transport::ofi, 2.6e6, 0, 2.35e9, 2},
    {"slingshot-11", 2.6e-6, 24e9, slingshot, Transport::ofi, 2.6e6, 0, 2.35e9},
};

// What the shape has beyond its latency and its wire stays. More latency is paid thrice in a rendezvous.
Times ping_pong_of(const Shape& shape, double own_latency, double latency, double bandwidth) {
  constexpr int64_t mostly_rendezvous = 32768;
  Times times;
  for (auto [bytes, microseconds] : shape.microseconds) {
    auto size = static_cast<double>(bytes);
    double beyond = std::max((microseconds - shape.microseconds.at(0)) * 1e-6 - size / shape.bandwidth, 0.0);
    double handshake = bytes >= mostly_rendezvous ? 2 * std::max(latency - own_latency, 0.0) : 0;
    times[bytes] = latency + handshake + beyond + size / bandwidth;
  }
  return times;
}

}  // namespace

BuiltinCluster named_cluster(const std::string& name, std::optional<double> latency,
                             std::optional<double> bandwidth) {
  std::string names;
  for (const Named& machine : machines) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", machine.name);
    if (machine.name != name) continue;
    MachineFigures figures{.transport = machine.transport,
                           .bandwidth = bandwidth.value_or(machine.bandwidth),
                           .cards = machine.cards};
    figures.network.ping_pong =
        ping_pong_of(machine.shape, machine.latency, latency.value_or(machine.latency), *figures.bandwidth);
    figures.network.one_pair = {{0, 1 / machine.rank_rate}};
    if (machine.node_rate > 0) figures.network.all_pairs = {{0, 1 / machine.node_rate}};
    if (machine.memory_bandwidth_of_core > 0)
      figures.memory_bandwidth_of_core = machine.memory_bandwidth_of_core;
    BuiltinCluster cluster = cluster_of(figures, "ti/");
    cluster.name = name;
    return cluster;
  }
  throw InputError(fmt::format("--platform: '{}' is neither a file nor one of {}", name, names));
}

}  // namespace ti::config
