#include "platform/zones/cluster.h"

#include <fmt/core.h>

#include <charconv>

#include "platform/limits.h"
#include "support/error.h"
#include "support/text.h"

namespace ti {

Cables::Cables(Network& network, const ClusterSpec& spec, uint64_t count, double width,
               std::function<std::string(uint32_t)> name)
    : split_(spec.split_duplex) {
  Link link = spec.link;
  link.bandwidth *= width;
  if (!split_) {
    first_ = network.add_links(count, link, std::move(name));
    return;
  }
  first_ = network.add_links(2 * count, link, [name = std::move(name)](uint32_t offset) {
    return name(offset / 2) + (offset % 2 == 0 ? "_UP" : "_DOWN");
  });
}

Limiters::Limiters(Network& network, const ClusterSpec& spec, uint64_t count, const std::string& owner) {
  if (!spec.limiter) return;
  first_ = network.add_links(count, {*spec.limiter}, [stem = spec.id + "_" + owner](uint32_t index) {
    return fmt::format("{}_{}_limiter", stem, index);
  });
}

bool Cluster::route(uint32_t from, uint32_t to, Path& path) const {
  if (from == to && first_loopback_)
    path.add(*first_loopback_ + from);
  else
    connect(from, to, path);
  return true;
}

void Cluster::add_hosts(Network& network, const ClusterSpec& spec, uint64_t count) {
  if (count > spec.numbers.size())
    throw InputError(
        fmt::format("the topology needs more hosts than the {} that the radical lists", spec.numbers.size()));
  Radical numbers = spec.numbers;
  numbers.truncate(count);
  HostId first = network.hosts().size();
  network.add_hosts(*this, spec.prefix, numbers, spec.suffix, spec.host);
  hosts_ = count;
  host_limiters_ = Limiters(network, spec, count, "host");
  if (spec.loopback)
    first_loopback_ = network.add_links(count, *spec.loopback, [&network, first](uint32_t index) {
      return network.host_name(first + index) + "_loopback";
    });
}

Cables Cluster::add_host_cables(Network& network, const ClusterSpec& spec) const {
  HostId first = network.hosts().size() - hosts_;
  return {network, spec, hosts_, 1,
          [&network, first](uint32_t index) { return network.host_name(first + index) + "_link"; }};
}

std::vector<std::vector<uint32_t>> parse_topology(std::string_view parameters) {
  std::vector<std::vector<uint32_t>> lists;
  for (std::string_view list : split(parameters, ';')) {
    lists.emplace_back();
    for (std::string_view text : split(list, ',')) {
      uint32_t number = 0;
      auto [end, error] = std::from_chars(text.begin(), text.end(), number);
      if (error != std::errc() || end != text.end() || number == 0 || number > max_hosts)
        throw InputError(
            fmt::format("'{}' in topo_parameters is not a whole number from 1 to {}", text, max_hosts));
      lists.back().push_back(number);
    }
  }
  return lists;
}

uint64_t bounded_product(uint64_t a, uint64_t b) {
  constexpr uint64_t bound = uint64_t{1} << 31;
  return std::min(std::min(a, bound) * std::min(b, bound), bound);
}

}  // namespace ti
