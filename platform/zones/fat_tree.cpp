// A parallel-ports generalised fat tree, with destination-mod-k routing.
//
// A node at level l is named by a `pod`, the subtree of hosts below it, and a `plane`, the choices of parent
// that lead up to it. Going up divides the pod by the number of children and adds one choice to the plane.
// The choices depend on the destination alone, so all traffic to one host comes down one path.
#include <fmt/core.h>

#include "platform/zones/cluster.h"
#include "support/error.h"

namespace ti {
namespace {

// The switches of one level, and the cables to the nodes below them.
struct Level {
  uint32_t children = 0;
  uint32_t parents = 0;  // Of a node below.
  uint32_t parallel = 0;
  uint32_t hosts_below = 0;   // In the pod of a node below.
  uint32_t planes_below = 0;  // Among the nodes below.
  Cables cables;
  Limiters limiters;

  uint32_t cable(uint32_t host, uint32_t plane_below, uint32_t parent, uint32_t copy) const {
    uint32_t child = host / hosts_below * planes_below + plane_below;
    return (child * parents + parent) * parallel + copy;
  }
  uint32_t switch_above(uint32_t host, uint32_t plane) const {
    return host / hosts_below / children * planes_below * parents + plane;
  }
};

class FatTree final : public Cluster {
 public:
  explicit FatTree(uint32_t earlier_hosts) : earlier_hosts_(earlier_hosts) {}

  void build(Network& network, const ClusterSpec& spec) {
    std::vector<std::vector<uint32_t>> lists = parse_topology(spec.topo_parameters);
    if (lists.size() != 4 || lists[0].size() != 1 || lists[1].size() != lists[0][0] ||
        lists[2].size() != lists[0][0] || lists[3].size() != lists[0][0])
      throw InputError(
          "a fat tree has topo_parameters such as '2;4,4;1,2;1,2': levels, then for each level "
          "the children, the parents and the parallel cables");
    uint64_t hosts = 1;
    for (uint32_t children : lists[1]) hosts = bounded_product(hosts, children);
    add_hosts(network, spec, hosts);

    uint32_t hosts_below = 1;
    uint32_t planes = 1;
    for (size_t i = 0; i < lists[0][0]; ++i) {
      Level level{lists[1][i], lists[2][i], lists[3][i], hosts_below, planes};
      uint64_t uplinks = bounded_product(bounded_product(hosts / hosts_below, planes), level.parents);
      std::string stem = fmt::format("level_{}", i + 1);
      auto name = [&network, first = network.hosts().size() - hosts, id = spec.id, i, level](uint32_t cable) {
        uint32_t parent = cable / level.parallel % level.parents;
        uint32_t child = cable / level.parallel / level.parents;
        uint32_t above = level.switch_above(child / level.planes_below * level.hosts_below,
                                            child % level.planes_below + parent * level.planes_below);
        return fmt::format(
            "{}_to_switch_{}.{}{}",
            i == 0 ? network.host_name(first + child) : fmt::format("{}_switch_{}.{}", id, i, child), i + 1,
            above, level.parallel > 1 ? fmt::format("_cable_{}", cable % level.parallel) : "");
      };
      level.cables = Cables(network, spec, bounded_product(uplinks, level.parallel), 1, name);
      level.limiters = Limiters(network, spec, uplinks / level.children, stem + "_switch");
      hosts_below *= level.children;
      planes *= level.parents;
      levels_.push_back(level);
    }
  }

 private:
  void connect(uint32_t from, uint32_t to, Path& path) const override {
    host_limiters_.cross(from, path);
    uint32_t plane = 0;
    size_t height = 0;
    do {
      const Level& level = levels_[height++];
      uint32_t port = (to + earlier_hosts_) / level.planes_below % (level.parents * level.parallel);
      path.add(level.cables.up(level.cable(from, plane, port % level.parents, port / level.parents)));
      plane += port % level.parents * level.planes_below;
      level.limiters.cross(level.switch_above(from, plane), path);
    } while (height < levels_.size() &&
             from / levels_[height].hosts_below != to / levels_[height].hosts_below);

    std::optional<uint32_t> port;
    while (height-- > 0) {
      const Level& level = levels_[height];
      port = down_port(level, from, to, port);
      uint32_t parent = plane / level.planes_below;
      plane %= level.planes_below;
      path.add(level.cables.down(level.cable(to, plane, parent, *port / level.children)));
      if (height > 0) levels_[height - 1].limiters.cross(levels_[height - 1].switch_above(to, plane), path);
    }
    host_limiters_.cross(to, path);
  }

  // Among parallel cables, SimGrid searches on from the port that it took one level higher.
  uint32_t down_port(const Level& level, uint32_t from, uint32_t to, std::optional<uint32_t> previous) const {
    uint32_t child = to / level.hosts_below % level.children;
    if (previous) {
      uint32_t copy = *previous / level.children + (child <= *previous % level.children ? 1 : 0);
      if (copy < level.parallel) return copy * level.children + child;
    }
    return (from + earlier_hosts_) % level.parallel * level.children + child;
  }

  uint32_t earlier_hosts_;
  std::vector<Level> levels_;
};

}  // namespace

Zone& add_fat_tree(Network& network, Zone* parent, const ClusterSpec& spec, uint32_t earlier_hosts) {
  FatTree& tree = network.add_zone(std::make_unique<FatTree>(earlier_hosts), spec.id, parent);
  tree.build(network, spec);
  return tree;
}

}  // namespace ti
