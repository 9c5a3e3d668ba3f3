// Clusters: zones of equal hosts in a regular topology. Their routes are computed, never stored.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/network.h"

namespace ti {

struct ClusterSpec {
  std::string id;
  std::string prefix;
  std::string suffix;
  Radical numbers;
  Host host;
  Link link;
  bool split_duplex = true;
  std::optional<Link> loopback;
  std::optional<double> limiter;  // Its bandwidth.
  std::optional<Link> backbone;   // Of a flat cluster.
  std::optional<Link> access;     // Of a torus whose hosts reach their routers by a cable.
  std::string topo_parameters;
};

// Groups of hosts, each with one link to what is outside it.
struct Tier {
  const char* member;  // These two name the link.
  const char* outside;
  uint32_t hosts;
  Link for_each_host;
};

// Each throws InputError. A flat cluster's router is its last member.
Zone& add_flat_cluster(Network& network, Zone* parent, const ClusterSpec& spec);
Zone& add_torus(Network& network, Zone* parent, const ClusterSpec& spec);
// SimGrid's choice of paths counts in the hosts of earlier fat trees.
Zone& add_fat_tree(Network& network, Zone* parent, const ClusterSpec& spec, uint32_t earlier_hosts);
Zone& add_dragonfly(Network& network, Zone* parent, const ClusterSpec& spec);
// The smallest groups come first.
Zone& add_tiers(Network& network, const ClusterSpec& spec, const std::vector<Tier>& tiers);

// The rest is what the topologies share.

// Equal two-way connections: two links each, or one that both directions share.
class Cables {
 public:
  Cables() = default;
  // They have `width` times the cluster's bandwidth. `name` is given a cable's number.
  Cables(Network& network, const ClusterSpec& spec, uint64_t count, double width,
         std::function<std::string(uint32_t)> name);

  LinkId link(uint32_t cable, bool down) const { return split_ ? first_ + 2 * cable + down : first_ + cable; }
  LinkId up(uint32_t cable) const { return link(cable, false); }
  LinkId down(uint32_t cable) const { return link(cable, true); }

 private:
  LinkId first_ = 0;
  bool split_ = true;
};

// The links that cap all traffic through each of some hosts or switches, if the cluster has such caps.
class Limiters {
 public:
  Limiters() = default;
  Limiters(Network& network, const ClusterSpec& spec, uint64_t count, const std::string& owner);

  void cross(uint32_t owner, Path& path) const {
    if (first_) path.add(*first_ + owner);
  }
  bool exist() const { return first_.has_value(); }

 private:
  std::optional<LinkId> first_;
};

class Cluster : public Zone {
 public:
  bool route(uint32_t from, uint32_t to, Path& path) const final;
  bool has_only_cables() const final { return true; }

 protected:
  // Adds the first `count` hosts of `spec`, with their loopbacks and limiters.
  void add_hosts(Network& network, const ClusterSpec& spec, uint64_t count);
  // One cable for each host.
  Cables add_host_cables(Network& network, const ClusterSpec& spec) const;
  virtual void connect(uint32_t from, uint32_t to, Path& path) const = 0;

  uint32_t hosts_ = 0;
  Limiters host_limiters_;

 private:
  std::optional<LinkId> first_loopback_;
};

// "2;4,4" as {{2}, {4, 4}}. Every number is at least 1.
std::vector<std::vector<uint32_t>> parse_topology(std::string_view parameters);
// Stops growing above every limit, so it never overflows.
uint64_t bounded_product(uint64_t a, uint64_t b);

}  // namespace ti
