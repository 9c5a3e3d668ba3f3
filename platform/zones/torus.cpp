// In each dimension a host owns the cable to its successor. A route corrects one dimension after the other,
// each the shorter way round.
#include <numeric>

#include "platform/zones/cluster.h"
#include "support/error.h"

namespace ti {
namespace {

// Where both ways are equally long, this is SimGrid's choice.
bool goes_forward(uint32_t from, uint32_t to, uint32_t size) {
  uint32_t half = size / 2;
  return (from < to && to <= from + half) || (from > half && to <= (from + half) % size);
}

class Torus final : public Cluster {
 public:
  void build(Network& network, const ClusterSpec& spec) {
    std::vector<std::vector<uint32_t>> lists = parse_topology(spec.topo_parameters);
    if (lists.size() != 1) throw InputError("a torus has topo_parameters such as '4,4,2'");
    sizes_ = lists[0];
    uint64_t hosts = 1;
    for (uint32_t size : sizes_) hosts = bounded_product(hosts, size);
    add_hosts(network, spec, hosts);
    auto name = [&network, first = network.hosts().size() - hosts, sizes = sizes_](uint32_t cable) {
      uint32_t host = cable / sizes.size();
      uint32_t size = sizes[cable % sizes.size()];
      uint32_t stride =
          std::accumulate(sizes.begin(), sizes.begin() + cable % sizes.size(), 1U, std::multiplies());
      uint32_t successor = host / stride % size == size - 1 ? host - (size - 1) * stride : host + stride;
      return network.host_name(first + host) + "_to_" + network.host_name(first + successor);
    };
    cables_ = Cables(network, spec, bounded_product(hosts, sizes_.size()), 1, name);
    if (spec.access) access_ = add_host_cables(network, {.link = *spec.access});
  }

 private:
  void connect(uint32_t from, uint32_t to, Path& path) const override {
    if (from == to && !host_limiters_.exist()) return path.add(Network::default_loopback);
    if (access_) {
      host_limiters_.cross(from, path);
      path.add(access_->up(from));
    }
    uint32_t stride = 1;
    for (size_t dimension = 0; from != to; stride *= sizes_[dimension++]) {
      uint32_t size = sizes_[dimension];
      uint32_t target = to / stride % size;
      for (uint32_t here = from / stride % size; here != target;) {
        bool forward = goes_forward(here, target, size);
        uint32_t next = (here + (forward ? 1 : size - 1)) % size;
        uint32_t neighbour = from - here * stride + next * stride;
        if (!access_) host_limiters_.cross(from, path);
        path.add(cables_.link((forward ? from : neighbour) * sizes_.size() + dimension, !forward));
        here = next;
        from = neighbour;
      }
    }
    if (access_) path.add(access_->down(to));
    host_limiters_.cross(to, path);
  }

  std::vector<uint32_t> sizes_;
  Cables cables_;
  std::optional<Cables> access_;
};

}  // namespace

Zone& add_torus(Network& network, Zone* parent, const ClusterSpec& spec) {
  Torus& torus = network.add_zone(std::make_unique<Torus>(), spec.id, parent);
  torus.build(network, spec);
  return torus;
}

}  // namespace ti
