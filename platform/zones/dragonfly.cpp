// A dragonfly as in Cray's Cascade, with minimal routing.
//
// Each blade has a router. Green cables join the routers of a chassis, black ones the routers of a group that
// sit in the same slot, and one blue cable joins each pair of groups, from their first chassis.
#include <fmt/core.h>

#include <cmath>

#include "platform/zones/cluster.h"
#include "support/error.h"

namespace ti {
namespace {

// Several sets of `size` routers, with a cable between any two of a set.
class Meshes {
 public:
  Meshes() = default;
  // `name` is given a set, and the lower and the higher router in it.
  template <class Name>
  Meshes(Network& network, const ClusterSpec& spec, uint64_t sets, uint64_t size, double width, Name name)
      : pairs_(size * (size - 1) / 2),
        cables_(network, spec, bounded_product(sets, pairs_), width,
                [id = spec.id, pairs = pairs_, name](uint32_t cable) {
                  uint64_t pair = cable % pairs;
                  auto high = static_cast<uint64_t>((1 + std::sqrt(8 * static_cast<double>(pair) + 1)) / 2);
                  return id + "_" + name(cable / pairs, pair - high * (high - 1) / 2, high);
                }) {}

  LinkId link(uint32_t set, uint32_t from, uint32_t to) const {
    uint32_t high = std::max(from, to);
    return cables_.link(set * pairs_ + high * (high - 1) / 2 + std::min(from, to), from > to);
  }

 private:
  uint64_t pairs_ = 0;
  Cables cables_;
};

class Dragonfly final : public Cluster {
 public:
  void build(Network& network, const ClusterSpec& spec) {
    std::vector<std::vector<uint32_t>> lists = parse_topology(spec.topo_parameters);
    if (lists.size() != 4 || lists[0].size() != 2 || lists[1].size() != 2 || lists[2].size() != 2 ||
        lists[3].size() != 1)
      throw InputError(
          "a dragonfly has topo_parameters such as '3,4;4,3;5,1;2': groups, chassis and blades, "
          "each with its number of links, then the nodes of a blade");
    uint64_t groups = lists[0][0];
    chassis_ = lists[1][0];
    blades_ = lists[2][0];
    nodes_ = lists[3][0];
    uint64_t routers = bounded_product(bounded_product(groups, chassis_), blades_);
    add_hosts(network, spec, bounded_product(routers, nodes_));
    host_cables_ = add_host_cables(network, spec);
    router_limiters_ = Limiters(network, spec, routers, "router");
    green_ = Meshes(network, spec, groups * chassis_, blades_, lists[2][1],
                    [chassis = chassis_](uint64_t set, uint64_t low, uint64_t high) {
                      return fmt::format("group_{}_chassis_{}_blade_{}_to_{}", set / chassis, set % chassis,
                                         low, high);
                    });
    black_ = Meshes(network, spec, groups * blades_, chassis_, lists[1][1],
                    [blades = blades_](uint64_t set, uint64_t low, uint64_t high) {
                      return fmt::format("group_{}_blade_{}_chassis_{}_to_{}", set / blades, set % blades,
                                         low, high);
                    });
    blue_ = Meshes(network, spec, 1, groups, lists[0][1], [](uint64_t, uint64_t low, uint64_t high) {
      return fmt::format("group_{}_to_{}", low, high);
    });
  }

 private:
  struct Router {
    uint32_t group;
    uint32_t chassis;
    uint32_t blade;
  };

  Router router_of(uint32_t host) const {
    uint32_t router = host / nodes_;
    return {router / blades_ / chassis_, router / blades_ % chassis_, router % blades_};
  }

  void visit(const Router& router, Path& path) const {
    router_limiters_.cross((router.group * chassis_ + router.chassis) * blades_ + router.blade, path);
  }

  void move_to_blade(Router& at, uint32_t blade, Path& path) const {
    if (at.blade == blade) return;
    visit(at, path);
    path.add(green_.link(at.group * chassis_ + at.chassis, at.blade, blade));
    at.blade = blade;
  }

  void move_to_chassis(Router& at, uint32_t chassis, Path& path) const {
    if (at.chassis == chassis) return;
    visit(at, path);
    path.add(black_.link(at.group * blades_ + at.blade, at.chassis, chassis));
    at.chassis = chassis;
  }

  void move_to_group(Router& at, uint32_t group, Path& path) const {
    if (at.group == group) return;
    move_to_blade(at, group % blades_, path);
    move_to_chassis(at, 0, path);
    visit(at, path);
    path.add(blue_.link(0, at.group, group));
    at = {group, 0, at.group % blades_};
  }

  void connect(uint32_t from, uint32_t to, Path& path) const override {
    Router at = router_of(from);
    Router target = router_of(to);
    host_limiters_.cross(from, path);
    path.add(host_cables_.up(from));
    move_to_group(at, target.group, path);
    if (at.blade != target.blade) {
      move_to_blade(at, target.blade, path);
      at.chassis = 0;  // Not where the cable leads, but where SimGrid goes on from.
    }
    move_to_chassis(at, target.chassis, path);
    visit(target, path);
    path.add(host_cables_.down(to));
    host_limiters_.cross(to, path);
  }

  uint32_t chassis_ = 0;
  uint32_t blades_ = 0;
  uint32_t nodes_ = 0;
  Cables host_cables_;
  Limiters router_limiters_;
  Meshes green_;
  Meshes black_;
  Meshes blue_;
};

}  // namespace

Zone& add_dragonfly(Network& network, Zone* parent, const ClusterSpec& spec) {
  Dragonfly& dragonfly = network.add_zone(std::make_unique<Dragonfly>(), spec.id, parent);
  dragonfly.build(network, spec);
  return dragonfly;
}

}  // namespace ti
