// A platform is a tree of zones. Each knows the routes between its own members: hosts, routers and zones.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/platform.h"

namespace ti {

class Network;
class Zone;

// A member of a zone.
struct Point {
  const Zone* zone = nullptr;
  uint32_t index = 0;

  auto operator<=>(const Point&) const = default;
};

// A declared route. Between zones it joins two gateways inside them; otherwise the members themselves.
struct Edge {
  Point entry;
  Point exit;
  std::vector<LinkId> links;
};

// A route under construction.
struct Path {
  const Network& network;
  std::vector<LinkId>& links;
  Point at;  // The host or router that it has reached.

  void add(LinkId link) { links.push_back(link); }
  // Each is false if some zone on the way has no route.
  bool go_to(Point destination);
  bool follow(const Edge& edge);
};

class Zone {
 public:
  virtual ~Zone() = default;

  // Extends `path` from member `from` to member `to`. False if there is no route.
  virtual bool route(uint32_t from, uint32_t to, Path& path) const = 0;
  virtual bool sums_latency_backward() const { return false; }
  // Apart from loopbacks, all its links lead from hosts to the network.
  virtual bool has_only_cables() const { return false; }

  std::string name;
  Point place;  // In its parent. The root has none.
  int depth = 0;
  uint32_t members = 0;
};

}  // namespace ti
