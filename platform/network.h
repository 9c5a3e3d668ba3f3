// The one implementation of Platform, with the operations that build it.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>

#include "platform/names.h"
#include "platform/platform.h"
#include "platform/zone.h"

namespace ti {

// What builds a platform throws InputError, for a name given twice or a limit exceeded.
class Network final : public Platform {
 public:
  // The route from a host to itself where its zone declares none.
  static constexpr LinkId default_loopback = 0;

  // `source` names the platform in messages.
  explicit Network(std::string source);

  const std::vector<Host>& hosts() const override { return hosts_; }
  const std::vector<Link>& links() const override { return links_; }
  void route(HostId source, HostId destination, std::vector<LinkId>& links) const override;
  std::vector<Hop> uniform_route() const override {
    return uniform_hosts_ == hosts_.size() && bypasses_.empty() ? uniform_route_ : std::vector<Hop>();
  }
  bool sums_latency_backward(HostId source, HostId destination) const override {
    const Zone* zone = places_[source].zone;
    return source != destination && zone == places_[destination].zone && zone->sums_latency_backward();
  }

  std::string host_name(HostId host) const override { return names_.name(host); }
  std::string link_name(LinkId link) const override;
  std::optional<HostId> find_host(std::string_view name) const override { return names_.find(name); }
  const std::vector<Property>& config() const override { return config_; }
  const std::vector<std::vector<Property>>& host_properties() const override { return host_properties_; }

  // The first zone is the root, and has no parent.
  template <typename Kind>
  Kind& add_zone(std::unique_ptr<Kind> zone, const std::string& name, Zone* parent) {
    Kind& added = *zone;
    adopt(std::move(zone), name, parent);
    return added;
  }
  void add_host(Zone& zone, const std::string& name, const Host& host);
  void add_hosts(Zone& zone, const std::string& prefix, const Radical& numbers, const std::string& suffix,
                 const Host& host);
  // Returns the first of `count` equal links. `name` is given a link's offset from it.
  LinkId add_links(uint64_t count, const Link& link, std::function<std::string(uint32_t)> name);
  // Replaces the route from one host or zone to another.
  void add_bypass(Point source, Point destination, Edge edge);
  // Whether the host has a route to itself that stays off its way to other hosts. If so, `links` is that.
  bool has_way_within(HostId host, std::vector<LinkId>& links) const;
  // Replaces the route from a host to itself, by one link or two.
  void reroute_within(HostId host, LinkId first, std::optional<LinkId> second = {});
  // Of a zone with `hosts` hosts. It counts only if they turn out to be all.
  void offer_uniform_route(std::vector<Hop> hops, size_t hosts) {
    uniform_route_ = std::move(hops);
    uniform_hosts_ = hosts;
  }
  // Returns the value for Host::properties.
  uint32_t add_host_properties(std::vector<Property> properties);
  void add_config(Property property) { config_.push_back(std::move(property)); }

  Point place_of(HostId host) const { return places_[host]; }
  std::vector<Host>& mutable_hosts() { return hosts_; }
  std::vector<Link>& mutable_links() { return links_; }

 private:
  friend struct Path;

  struct LinkRun {
    LinkId first = 0;
    std::function<std::string(uint32_t)> name;
  };

  void adopt(std::unique_ptr<Zone> zone, const std::string& name, Zone* parent);
  void place_hosts(Zone& zone, uint64_t count, const Host& host);
  const Edge* find_bypass(Point source, Point destination, const Zone* common) const;

  std::string source_;
  std::vector<Host> hosts_;
  std::vector<Point> places_;
  HostNames names_;
  std::vector<Link> links_;
  std::vector<LinkRun> link_runs_;
  std::vector<std::unique_ptr<Zone>> zones_;
  std::map<std::pair<Point, Point>, Edge> bypasses_;
  std::vector<std::array<std::optional<LinkId>, 2>> rerouted_;  // By host, up to the last that is.
  std::vector<Hop> uniform_route_;
  size_t uniform_hosts_ = 0;
  std::vector<Property> config_;
  std::vector<std::vector<Property>> host_properties_{1};
};

}  // namespace ti
