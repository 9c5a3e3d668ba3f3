#include "replay/node/links.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/builtin.h"
#include "replay/config/placement.h"

namespace ti::node {
namespace {

// Few servers have less, however few of their cores are in use.
constexpr double least_assumed_bandwidth = 75e9;

// In bytes that are copied or reduced.
double memory_rate(const Settings& settings, int32_t cores, double pair_rate) {
  if (settings.memory_bandwidth) return *settings.memory_bandwidth / accesses_for_a_byte;
  double bandwidth = std::max(settings.memory_bandwidth_of_core * cores, least_assumed_bandwidth);
  return std::max(bandwidth / accesses_for_a_byte, 2 * pair_rate);
}

// One run of links, named after their owners.
LinkId add_named(Network& network, const std::vector<uint32_t>& owners,
                 const std::function<std::string(uint32_t)>& name) {
  return network.add_links(owners.size(), {.loopback = true},
                           [owners, name](uint32_t index) { return name(owners[index]); });
}

}  // namespace

Links add_links(Network& network, const std::vector<HostId>& host_of_rank, const Settings& settings) {
  std::vector<int32_t> ranks_on = ranks_on_each_host(host_of_rank);
  std::optional<LinkId> assumed;
  std::vector<HostId> hosts;
  std::vector<LinkId> pair_of_host(ranks_on.size(), Links::none);
  std::vector<LinkId> route;
  for (HostId host = 0; host < ranks_on.size(); ++host) {
    if (ranks_on[host] == 0) continue;
    if (!network.has_way_within(host, route)) {
      if (!assumed)
        assumed = network.add_links(1, assumed_shared_memory, [](uint32_t) { return "shared_memory"; });
      route = {*assumed};
      network.reroute_within(host, *assumed);
    }
    if (ranks_on[host] == 1 || route.size() != 1 || !network.links()[route[0]].fatpipe) continue;
    hosts.push_back(host);
    pair_of_host[host] = route[0];
  }
  if (hosts.empty()) return {};

  Links links{std::vector(ranks_on.size(), Links::none), std::vector(host_of_rank.size(), Links::none)};
  auto pair_rate = [&](HostId host) { return network.links()[pair_of_host[host]].bandwidth; };
  LinkId next =
      add_named(network, hosts, [&network](HostId host) { return network.host_name(host) + "_memory"; });
  for (HostId host : hosts) {
    network.mutable_links()[next].bandwidth =
        memory_rate(settings, network.hosts()[host].cores, pair_rate(host));
    network.reroute_within(host, pair_of_host[host], next);
    links.memory_of_host[host] = next++;
  }

  std::vector<uint32_t> ranks;
  for (uint32_t rank = 0; rank < host_of_rank.size(); ++rank)
    if (pair_of_host[host_of_rank[rank]] != Links::none) ranks.push_back(rank);
  next = add_named(network, ranks, [](uint32_t rank) { return fmt::format("rank_{}_core", rank); });
  for (uint32_t rank : ranks) {
    network.mutable_links()[next].bandwidth = pair_rate(host_of_rank[rank]);
    links.core_of_rank[rank] = next++;
  }
  return links;
}

}  // namespace ti::node
