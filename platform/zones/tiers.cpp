// Hosts in groups, and those in larger groups. Adaptive routing spreads traffic over all the cables that
// leave a group, so together they are one link.
#include <fmt/core.h>

#include "platform/zones/cluster.h"

namespace ti {
namespace {

class Tiers final : public Cluster {
 public:
  void build(Network& network, const ClusterSpec& spec, const std::vector<Tier>& tiers) {
    add_hosts(network, spec, spec.numbers.size());
    host_cables_ = add_host_cables(network, spec);
    for (const Tier& tier : tiers) {
      ClusterSpec trunk{.link = tier.for_each_host};
      auto name = [tier](uint32_t group) {
        return fmt::format("{}-{}_to_{}", tier.member, group, tier.outside);
      };
      trunks_.push_back(
          {tier.hosts, Cables(network, trunk, (hosts_ + tier.hosts - 1) / tier.hosts, tier.hosts, name)});
    }
  }

 private:
  struct Trunks {
    uint32_t hosts;
    Cables cables;
  };

  void connect(uint32_t from, uint32_t to, Path& path) const override {
    host_limiters_.cross(from, path);
    path.add(host_cables_.up(from));
    auto tier = trunks_.begin();
    for (; tier != trunks_.end() && from / tier->hosts != to / tier->hosts; ++tier)
      path.add(tier->cables.up(from / tier->hosts));
    while (tier != trunks_.begin()) {
      --tier;
      path.add(tier->cables.down(to / tier->hosts));
    }
    path.add(host_cables_.down(to));
    host_limiters_.cross(to, path);
  }

  Cables host_cables_;
  std::vector<Trunks> trunks_;
};

}  // namespace

Zone& add_tiers(Network& network, const ClusterSpec& spec, const std::vector<Tier>& tiers) {
  Tiers& zone = network.add_zone(std::make_unique<Tiers>(), spec.id, nullptr);
  zone.build(network, spec, tiers);
  return zone;
}

}  // namespace ti
