// Routing across zones.
//
// Two hosts meet in their closest common zone, which finds a way between its two members that hold them. That
// way is a chain of edges, each from a gateway in one member to a gateway in the next. The gaps before,
// between and after the edges lie within single members, so they are routed in the same manner one level
// down.
#include "platform/network.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/limits.h"
#include "support/error.h"

namespace ti {

bool Path::go_to(Point destination) {
  Point from = at;
  Point to = destination;
  while (from.zone != to.zone) {
    Point& deeper = from.zone->depth > to.zone->depth ? from : to;
    deeper = deeper.zone->place;
  }
  const Edge* bypass = network.bypasses_.empty() ? nullptr : network.find_bypass(at, destination, from.zone);
  bool gateways = bypass != nullptr || at != from || destination != to;
  if (!(bypass != nullptr ? follow(*bypass) : from.zone->route(from.index, to.index, *this))) return false;
  if (gateways && at != destination) return go_to(destination);
  at = destination;
  return true;
}

bool Path::follow(const Edge& edge) {
  if (at != edge.entry && !go_to(edge.entry)) return false;
  links.insert(links.end(), edge.links.begin(), edge.links.end());
  at = edge.exit;
  return true;
}

Network::Network(std::string source) : source_(std::move(source)) {
  add_links(1, {.bandwidth = 1e10, .fatpipe = true, .loopback = true}, [](uint32_t) { return "loopback"; });
}

void Network::route(HostId source, HostId destination, std::vector<LinkId>& links) const {
  if (source == destination && source < rerouted_.size() && rerouted_[source][0]) {
    for (std::optional<LinkId> link : rerouted_[source])
      if (link) links.push_back(*link);
    return;
  }
  if (!Path{*this, links, places_[source]}.go_to(places_[destination]))
    throw InputError(source_, 0,
                     fmt::format("no route from '{}' to '{}'", host_name(source), host_name(destination)));
}

bool Network::has_way_within(HostId host, std::vector<LinkId>& links) const {
  Point place = places_[host];
  links.clear();
  if (!Path{*this, links, place}.go_to(place)) return false;
  auto is_loopback = [&](LinkId link) { return links_[link].loopback; };
  if (std::ranges::all_of(links, is_loopback)) return true;
  if (place.zone->has_only_cables()) return false;
  std::vector<LinkId> outward;
  Point other = places_[(host + 1) % hosts_.size()];
  if (other != place) Path{*this, outward, place}.go_to(other);
  return std::ranges::find_first_of(links, outward) == links.end();
}

void Network::reroute_within(HostId host, LinkId first, std::optional<LinkId> second) {
  if (host >= rerouted_.size()) rerouted_.resize(host + 1);
  rerouted_[host] = {first, second};
}

// The innermost pair of a source and a destination, or of zones around them, that has one.
const Edge* Network::find_bypass(Point source, Point destination, const Zone* common) const {
  for (Point from = source;; from = from.zone->place) {
    for (Point to = destination;; to = to.zone->place) {
      if (auto found = bypasses_.find({from, to}); found != bypasses_.end()) return &found->second;
      if (to.zone == common) break;
    }
    if (from.zone == common) return nullptr;
  }
}

std::string Network::link_name(LinkId link) const {
  const LinkRun& run = *std::prev(std::ranges::upper_bound(link_runs_, link, {}, &LinkRun::first));
  return run.name(link - run.first);
}

void Network::adopt(std::unique_ptr<Zone> zone, const std::string& name, Zone* parent) {
  zone->name = name;
  if (parent != nullptr) {
    zone->place = {parent, parent->members++};
    zone->depth = parent->depth + 1;
  }
  if (zone->depth > max_zone_depth)
    throw InputError(fmt::format("zones are nested more than {} deep, which is the limit", max_zone_depth));
  zones_.push_back(std::move(zone));
}

void Network::place_hosts(Zone& zone, uint64_t count, const Host& host) {
  if (hosts_.size() + count > max_hosts)
    throw InputError(fmt::format("more than {} hosts, which is the limit", max_hosts));
  size_t first = hosts_.size();
  hosts_.resize(first + count, host);
  places_.resize(first + count);
  for (size_t i = first; i < places_.size(); ++i) places_[i] = {&zone, zone.members++};
}

void Network::add_host(Zone& zone, const std::string& name, const Host& host) {
  place_hosts(zone, 1, host);
  names_.add(name);
}

void Network::add_hosts(Zone& zone, const std::string& prefix, const Radical& numbers,
                        const std::string& suffix, const Host& host) {
  place_hosts(zone, numbers.size(), host);
  names_.add(prefix, numbers, suffix);
}

LinkId Network::add_links(uint64_t count, const Link& link, std::function<std::string(uint32_t)> name) {
  if (count > max_links - links_.size())
    throw InputError(fmt::format("more than {} links, which is the limit", max_links));
  LinkId first = links_.size();
  if (count == 0) return first;
  links_.resize(first + count, link);
  link_runs_.push_back({first, std::move(name)});
  return first;
}

void Network::add_bypass(Point source, Point destination, Edge edge) {
  if (!bypasses_.emplace(std::pair(source, destination), std::move(edge)).second)
    throw InputError("this bypass is declared twice");
}

uint32_t Network::add_host_properties(std::vector<Property> properties) {
  if (properties.empty()) return 0;
  host_properties_.push_back(std::move(properties));
  return host_properties_.size() - 1;
}

}  // namespace ti
