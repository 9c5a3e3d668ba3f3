// Full routing uses the declared routes alone. Floyd and Dijkstra routing chain them into the path with the
// fewest links. The two differ in which of several such paths they find, and both find the one that SimGrid
// does.
#include "platform/zones/graph.h"

#include <algorithm>

#include "platform/network.h"
#include "support/error.h"

namespace ti {
namespace {

uint64_t pair_key(uint32_t from, uint32_t to) { return uint64_t{from} << 32 | to; }

}  // namespace

void Graph::add_route(uint32_t from, uint32_t to, Edge edge) {
  if (!arc_of_pair_.emplace(pair_key(from, to), arcs_.size()).second)
    throw InputError("this route is declared twice (a route is symmetrical unless it says otherwise)");
  if (routing_ == Routing::dijkstra) std::ranges::reverse(edge.links);
  arcs_.push_back({from, to, std::move(edge)});
}

void Graph::seal() {
  if (routing_ == Routing::full) return;
  std::vector<ShortestPaths::Arc> arcs;
  for (const Arc& arc : arcs_)
    arcs.push_back({arc.from, arc.to, static_cast<uint32_t>(arc.edge.links.size())});
  using enum ShortestPaths::Ties;
  shortest_.emplace(members, std::move(arcs), routing_ == Routing::floyd ? as_floyd : as_dijkstra);
}

bool Graph::follow_shortest(uint32_t from, uint32_t to, Path& path) const {
  // The arcs come last one first. Zones further down stack theirs on top.
  thread_local std::vector<uint32_t> pending;
  size_t bottom = pending.size();
  bool found = shortest_->find(from, to, pending);
  while (pending.size() > bottom) {
    uint32_t arc = pending.back();
    pending.pop_back();
    found = found && path.follow(arcs_[arc].edge);
  }
  return found;
}

bool Graph::route(uint32_t from, uint32_t to, Path& path) const {
  if (routing_ != Routing::full && from != to) return follow_shortest(from, to, path);
  if (auto declared = arc_of_pair_.find(pair_key(from, to)); declared != arc_of_pair_.end())
    return path.follow(arcs_[declared->second].edge);
  if (from != to) return false;
  path.add(Network::default_loopback);
  return true;
}

}  // namespace ti
