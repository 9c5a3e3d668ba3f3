// Every host has one cable to a central switch, whose own capacity is the backbone, if there is one.
#include <algorithm>

#include "platform/zones/cluster.h"

namespace ti {
namespace {

class FlatCluster final : public Cluster {
 public:
  void build(Network& network, const ClusterSpec& spec) {
    add_hosts(network, spec, spec.numbers.size());
    ++members;  // The router.
    cables_ = add_host_cables(network, spec);
    if (spec.backbone)
      backbone_ = network.add_links(1, *spec.backbone, [id = spec.id](uint32_t) { return id + "_backbone"; });
    if (hosts_ > 1) network.offer_uniform_route(hops(network), hosts_);
  }

 private:
  // Each link's number is linear in one of the two hosts, so two routes tell all.
  std::vector<Hop> hops(const Network& network) const {
    std::vector<LinkId> there;
    std::vector<LinkId> back;
    Path forward{network, there};
    Path backward{network, back};
    connect(0, 1, forward);
    connect(1, 0, backward);
    std::vector<Hop> hops;
    for (size_t i = 0; i < there.size(); ++i) {
      auto [first, second] = std::minmax(there[i], back[i]);
      hops.push_back({first, second - first, there[i] > back[i]});
    }
    return hops;
  }

  void connect(uint32_t from, uint32_t to, Path& path) const override {
    if (from < hosts_) {
      host_limiters_.cross(from, path);
      path.add(cables_.up(from));
    }
    if (backbone_) path.add(*backbone_);
    if (to == hosts_) return;
    // A route never lists a link twice.
    if (cables_.down(to) != cables_.up(from)) path.add(cables_.down(to));
    if (to != from) host_limiters_.cross(to, path);
  }

  Cables cables_;
  std::optional<LinkId> backbone_;
};

}  // namespace

Zone& add_flat_cluster(Network& network, Zone* parent, const ClusterSpec& spec) {
  FlatCluster& cluster = network.add_zone(std::make_unique<FlatCluster>(), spec.id, parent);
  cluster.build(network, spec);
  return cluster;
}

}  // namespace ti
