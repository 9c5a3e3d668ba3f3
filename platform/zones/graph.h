// A zone whose routes are declared one by one.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "platform/zone.h"
#include "platform/zones/shortest_paths.h"

namespace ti {

enum class Routing : uint8_t { full, floyd, dijkstra };

class Graph final : public Zone {
 public:
  explicit Graph(Routing routing) : routing_(routing) {}

  // Throws InputError if that direction has a route already.
  void add_route(uint32_t from, uint32_t to, Edge edge);
  // Call once, after the last route.
  void seal();

  bool route(uint32_t from, uint32_t to, Path& path) const override;
  bool sums_latency_backward() const override { return routing_ == Routing::dijkstra; }

 private:
  struct Arc {
    uint32_t from;
    uint32_t to;
    Edge edge;
  };

  bool follow_shortest(uint32_t from, uint32_t to, Path& path) const;

  Routing routing_;
  std::vector<Arc> arcs_;
  std::unordered_map<uint64_t, uint32_t> arc_of_pair_;
  std::optional<ShortestPaths> shortest_;
};

}  // namespace ti
