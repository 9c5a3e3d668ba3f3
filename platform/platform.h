// A described machine: hosts, links, and the route between any two hosts.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ti {

using HostId = uint32_t;
using LinkId = uint32_t;

// A <prop> or a --cfg option, with its origin for messages.
struct Property {
  std::string key;
  std::string value;
  std::string file;  // Empty for the command line.
  uint64_t line = 0;
};

struct Host {
  double speed = 0;  // Of one core, in flop/s.
  int32_t cores = 1;
  uint32_t properties = 0;  // Index into Platform::host_properties(); 0 is the empty list.
};

// One direction of a SPLITDUPLEX link counts as a link.
struct Link {
  double bandwidth = 0;  // Bytes a second.
  double latency = 0;
  bool fatpipe = false;
  bool loopback = false;  // It carries only messages that stay within a host.
};

// One link of each route, on a platform whose routes are all alike.
struct Hop {
  LinkId first = 0;
  uint32_t stride = 0;  // 0 for a link that all routes share.
  bool at_destination = false;

  LinkId link(HostId source, HostId destination) const {
    return first + stride * (at_destination ? destination : source);
  }
};

// Immutable, and safe to share between threads.
class Platform {
 public:
  virtual ~Platform() = default;

  virtual const std::vector<Host>& hosts() const = 0;
  virtual const std::vector<Link>& links() const = 0;
  // Appends the links from `source` to `destination`, in order. Throws InputError if there is no route.
  virtual void route(HostId source, HostId destination, std::vector<LinkId>& links) const = 0;
  // Empty, unless route() between any two different hosts is these hops, and the links of each hop are equal.
  virtual std::vector<Hop> uniform_route() const = 0;
  // True where SimGrid adds up a route's latencies from its end. The sum's last bit can decide a tie.
  virtual bool sums_latency_backward(HostId /*source*/, HostId /*destination*/) const { return false; }

  virtual std::string host_name(HostId host) const = 0;
  virtual std::string link_name(LinkId link) const = 0;
  virtual std::optional<HostId> find_host(std::string_view name) const = 0;

  // The <config> block.
  virtual const std::vector<Property>& config() const = 0;
  virtual const std::vector<std::vector<Property>>& host_properties() const = 0;
};

}  // namespace ti
