// Reads a platform in two passes: zones, hosts and links first, then the routes. A route may therefore name
// anything in the file.
#include "platform/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "platform/limits.h"
#include "platform/xml/resources.h"
#include "platform/zones/graph.h"
#include "platform/zones/star.h"
#include "support/nearest.h"
#include "support/text_file.h"
#include "support/units.h"

namespace ti {
namespace {

using xml::Element;

// The two are the same link unless it is SPLITDUPLEX.
struct Directions {
  LinkId up;
  LinkId down;
};

bool lies_in(Point point, Point member) {
  while (point != member && point.zone != nullptr) point = point.zone->place;
  return point == member;
}

template <typename Value>
std::string suggest(const std::string& name, const std::unordered_map<std::string, Value>& known) {
  std::vector<std::string> names;
  for (const auto& entry : known) names.push_back(entry.first);
  std::ranges::sort(names);
  return names.empty() || names.size() > 10000 ? "" : did_you_mean(name, names);
}

class Loader {
 public:
  explicit Loader(Network& network) : network_(network) {}

  void read(const Element& platform) {
    if (platform.name() != "platform") platform.fail("a platform file starts with <platform>");
    double version = platform.parsed("version", parse_number);
    if (version < 3 || version > 4.1) platform.fail("only versions 3, 4 and 4.1 are supported");
    Graph& root = network_.add_zone(std::make_unique<Graph>(Routing::full), "", nullptr);
    read_contents(platform, root);
    for (const auto& [element, zone] : routes_) element.explained("", [&] { read_route(element, *zone); });
    for (const auto& [element, graph] : graphs_) element.explained("", [&] { graph->seal(); });
    if (network_.hosts().empty()) platform.fail("it has no hosts");
  }

 private:
  void read_contents(const Element& parent, Zone& zone) {
    for (const Element& element :
         parent.children({"config", "prop", "zone", "cluster", "cabinet", "host", "router", "link",
                          "backbone", "host_link", "route", "zoneRoute", "bypassRoute", "bypassZoneRoute"}))
      element.explained("", [&] { read_element(element, zone); });
  }

  void read_element(const Element& element, Zone& zone) {
    std::string_view name = element.name();
    if (name == "config") {
      for (Property& property : element.properties()) network_.add_config(std::move(property));
    } else if (name == "prop") {
      keep_if_ours(element.as_property());
    } else if (name == "zone") {
      read_zone(element, as<Graph>(element, zone));
    } else if (name == "cluster") {
      read_cluster(element, as<Graph>(element, zone));
    } else if (name == "cabinet") {
      read_cabinet(element, as<Star>(element, zone));
    } else if (name == "host") {
      read_host(element, zone);
    } else if (name == "router") {
      element.allow({"id", "coordinates"});
      if (auto* star = dynamic_cast<Star*>(&zone)) star->attach_router(zone.members);
      declare(element.text("id"), {&zone, zone.members++}, routers_);
    } else if (name == "link") {
      read_link(element);
    } else if (name == "backbone") {
      as<Star>(element, zone).set_backbone(read_link(element).up);
    } else {
      routes_.emplace_back(element, &zone);
    }
  }

  template <typename Kind>
  static Kind& as(const Element& element, Zone& zone) {
    if (auto* kind = dynamic_cast<Kind*>(&zone)) return *kind;
    element.fail(std::is_same_v<Kind, Star> ? "it belongs in a zone with routing=\"Cluster\""
                                            : "it cannot be in a zone with routing=\"Cluster\"");
  }

  template <typename Value>
  static void declare(const std::string& name, const Value& value,
                      std::unordered_map<std::string, Value>& all) {
    if (!all.emplace(name, value).second) throw InputError(fmt::format("'{}' is declared twice", name));
  }

  void keep_if_ours(const Property& property) {
    if (property.key.starts_with("ti/")) network_.add_config(property);
  }

  void read_zone(const Element& element, Zone& parent) {
    element.allow({"id", "routing"});
    std::string id = element.text("id");
    std::string_view routing = element.choice("routing", {"Full", "Floyd", "Dijkstra", "DijkstraCache",
                                                          "Cluster", "None", "Vivaldi", "Wifi", "RuleBased"});
    if (routing == "Vivaldi" || routing == "Wifi" || routing == "RuleBased")
      element.fail(fmt::format("not supported: {} routing is not modelled", routing));
    Zone* zone = nullptr;
    if (routing == "Cluster") {
      zone = &network_.add_zone(std::make_unique<Star>(), id, &parent);
    } else {
      Routing kind = routing == "Floyd"                ? Routing::floyd
                     : routing.starts_with("Dijkstra") ? Routing::dijkstra
                                                       : Routing::full;
      graphs_.emplace_back(element, &network_.add_zone(std::make_unique<Graph>(kind), id, &parent));
      zone = graphs_.back().second;
    }
    declare(id, zone->place, zones_);
    read_contents(element, *zone);
  }

  void read_cluster(const Element& element, Zone& parent) {
    element.allow({"id", "prefix", "suffix", "radical", "speed", "core", "bw", "lat", "sharing_policy",
                   "topology", "topo_parameters", "bb_bw", "bb_lat", "bb_sharing_policy", "router_id",
                   "limiter_link", "loopback_bw", "loopback_lat"});
    ClusterSpec spec = xml::read_cluster(element);
    std::vector<Property> properties = element.properties();
    for (const Property& property : properties) keep_if_ours(property);
    spec.host.properties = network_.add_host_properties(std::move(properties));

    std::string_view topology = element.choice("topology", {"FLAT", "TORUS", "FAT_TREE", "DRAGONFLY"});
    Zone& zone = topology == "FLAT"       ? add_flat_cluster(network_, &parent, spec)
                 : topology == "TORUS"    ? add_torus(network_, &parent, spec)
                 : topology == "FAT_TREE" ? add_fat_tree(network_, &parent, spec, fat_tree_hosts_)
                                          : add_dragonfly(network_, &parent, spec);
    declare(element.text("id"), zone.place, zones_);
    if (topology == "FAT_TREE") fat_tree_hosts_ += zone.members;
    if (topology != "FLAT") return;
    std::string router = element.text("router_id", "");
    declare(router.empty() ? spec.prefix + spec.id + "_router" + spec.suffix : router,
            {&zone, zone.members - 1}, routers_);
    // The cluster's last link.
    LinkId backbone = network_.links().size() - 1;
    if (spec.backbone) declare(spec.id + "_backbone", {backbone, backbone}, links_);
  }

  void read_cabinet(const Element& element, Star& star) {
    element.allow({"id", "prefix", "suffix", "radical", "speed", "bw", "lat"});
    ClusterSpec spec = xml::read_cluster(element);
    HostId first_host = network_.hosts().size();
    uint32_t first_member = star.members;
    network_.add_hosts(star, spec.prefix, spec.numbers, spec.suffix, spec.host);
    uint32_t count = star.members - first_member;
    Cables cables(network_, spec, count, 1, [&network = network_, first_host](uint32_t index) {
      return "link_" + network.host_name(first_host + index);
    });
    for (uint32_t i = 0; i < count; ++i) star.attach(first_member + i, cables.up(i), cables.down(i));
  }

  void read_host(const Element& element, Zone& zone) {
    element.allow({"id", "speed", "core", "pstate", "availability", "coordinates"});
    Host host = xml::read_host(element);
    host.properties = network_.add_host_properties(element.properties());
    network_.add_host(zone, element.text("id"), host);
  }

  Directions read_link(const Element& element) {
    element.allow({"id", "bandwidth", "latency", "sharing_policy"});
    element.properties();
    std::string_view policy =
        element.choice("sharing_policy", {"SHARED", "SPLITDUPLEX", "FULLDUPLEX", "FATPIPE", "WIFI"});
    if (policy == "WIFI") element.fail("not supported: Wi-Fi links are not modelled");
    Link link{element.positive("bandwidth", parse_bandwidth), element.amount("latency", parse_seconds),
              policy == "FATPIPE"};
    auto add = [&](const std::string& name) {
      LinkId id = network_.add_links(1, link, [name](uint32_t) { return name; });
      declare(name, {id, id}, links_);
      return id;
    };
    std::string id = element.text("id");
    if (!policy.ends_with("DUPLEX")) return {add(id), links_[id].up};
    Directions both{add(id + "_UP"), add(id + "_DOWN")};
    declare(id, both, links_);
    return both;
  }

  Directions find_link(const std::string& name) const {
    auto found = links_.find(name);
    if (found == links_.end())
      throw InputError(fmt::format("unknown link '{}'{}", name, suggest(name, links_)));
    return found->second;
  }

  Point find_node(const std::string& name) const {
    if (std::optional<HostId> host = network_.find_host(name)) return network_.place_of(*host);
    if (auto router = routers_.find(name); router != routers_.end()) return router->second;
    throw InputError(fmt::format("unknown host or router '{}'", name));
  }

  // One end of a route: what it names, and the host or router where its links start.
  std::pair<Point, Point> read_end(const Element& element, const char* end, const char* gateway) const {
    std::string name = element.text(end);
    auto zone = zones_.find(name);
    if (!element.has(gateway)) {
      if (zone != zones_.end() && element.name().ends_with("oneRoute")) element.text(gateway);
      return {find_node(name), find_node(name)};
    }
    if (zone == zones_.end() && name != element.text(gateway))
      element.fail(fmt::format("unknown zone '{}'{}", name, suggest(name, zones_)));
    Point node = find_node(element.text(gateway));
    Point member = zone == zones_.end() ? node : zone->second;
    if (!lies_in(node, member))
      element.fail(fmt::format("the gateway '{}' is not in '{}'", element.text(gateway), name));
    return {member, node};
  }

  void read_links_of_route(const Element& route, Edge& there, Edge& back) const {
    for (const Element& step : route.children({"link_ctn"})) {
      step.allow({"id", "direction"});
      Directions link = step.parsed("id", [&](const std::string& id) { return find_link(id); });
      std::string_view direction = step.choice("direction", {"NONE", "UP", "DOWN"});
      if (direction == "NONE" && link.up != link.down)
        step.fail("a SPLITDUPLEX link needs direction=\"UP\" or \"DOWN\"");
      there.links.push_back(direction == "DOWN" ? link.down : link.up);
      back.links.push_back(direction == "DOWN" ? link.up : link.down);
    }
    std::ranges::reverse(back.links);
  }

  void read_host_link(const Element& element, Star& star) const {
    element.allow({"id", "up", "down"});
    Point host = find_node(element.text("id"));
    if (host.zone != &star) element.fail(fmt::format("'{}' is not in this zone", element.text("id")));
    star.attach(host.index, find_link(element.text("up")).up, find_link(element.text("down")).down);
  }

  void read_route(const Element& element, Zone& zone) {
    if (element.name() == "host_link") return read_host_link(element, as<Star>(element, zone));
    element.allow({"src", "dst", "gw_src", "gw_dst", "symmetrical"});
    auto [source, entry] = read_end(element, "src", "gw_src");
    auto [destination, exit] = read_end(element, "dst", "gw_dst");
    Edge there{entry, exit};
    Edge back{exit, entry};
    read_links_of_route(element, there, back);
    if (element.name().starts_with("bypass"))
      return network_.add_bypass(source, destination, std::move(there));

    if (source.zone != &zone || destination.zone != &zone)
      element.fail(fmt::format("'{}' is not directly in this zone",
                               element.text(source.zone != &zone ? "src" : "dst")));
    Graph& graph = as<Graph>(element, zone);
    graph.add_route(source.index, destination.index, std::move(there));
    if (element.choice("symmetrical", {"YES", "NO"}) == "YES" && source != destination)
      graph.add_route(destination.index, source.index, std::move(back));
  }

  Network& network_;
  std::unordered_map<std::string, Point> zones_;
  std::unordered_map<std::string, Point> routers_;
  std::unordered_map<std::string, Directions> links_;
  std::vector<std::pair<Element, Zone*>> routes_;
  std::vector<std::pair<Element, Graph*>> graphs_;
  uint32_t fat_tree_hosts_ = 0;
};

}  // namespace

std::unique_ptr<Network> parse_platform(std::string_view xml, const std::string& file) {
  xml::Document document(xml, file);
  auto network = std::make_unique<Network>(file);
  Loader(*network).read(document.root());
  return network;
}

std::unique_ptr<Network> load_platform(const std::string& path) {
  return parse_platform(read_text_file(path, max_platform_bytes), path);
}

}  // namespace ti
