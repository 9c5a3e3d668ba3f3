// A zone whose routes are declared one by one.
#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "platform/zone.h"

namespace ti {

enum class Routing : uint8_t { full, floyd, dijkstra };

class Graph final : public Zone {
 public:
  explicit Graph(Routing routing) : routing_(routing) {}

  // Throws InputError if that direction has a route already.
  void add_route(uint32_t from, uint32_t to, Edge edge);
  // Call once, after the last route. Throws InputError if the zone is too large for its routing.
  void seal();

  bool route(uint32_t from, uint32_t to, Path& path) const override;
  bool sums_latency_backward() const override { return routing_ == Routing::dijkstra; }

 private:
  struct Arc {
    uint32_t from;
    uint32_t to;
    Edge edge;
  };
  // For each member, the last arc of the shortest path to it from one source.
  struct Tree {
    std::once_flag grown;
    std::vector<uint32_t> last_arc;
  };

  void run_floyd();
  void run_dijkstra(uint32_t source, std::vector<uint32_t>& last_arc) const;
  bool follow_tree(uint32_t from, uint32_t to, Path& path) const;

  Routing routing_;
  std::vector<Arc> arcs_;
  std::unordered_map<uint64_t, uint32_t> arc_of_pair_;
  std::vector<std::vector<uint32_t>> arcs_from_;
  std::vector<uint32_t> first_mention_;
  mutable std::deque<Tree> trees_;
};

}  // namespace ti
