// Full routing uses the declared routes alone. Floyd and Dijkstra routing chain them into the path with the
// fewest links. The two differ in which of several such paths they find, and both find the one that SimGrid
// does. Dijkstra's trees are grown when a source is first used, so a large zone costs only what is replayed.
#include "platform/zones/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <tuple>

#include "platform/limits.h"
#include "platform/network.h"
#include "support/error.h"

namespace ti {
namespace {

constexpr uint32_t none = UINT32_MAX;
// Twice this still fits, and no platform file can list so many links.
constexpr uint32_t unreachable = 1 << 30;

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
  trees_.resize(members);
  if (routing_ == Routing::floyd) return run_floyd();
  arcs_from_.resize(members);
  first_mention_.assign(members, none);
  uint32_t mentions = 0;
  for (uint32_t arc = 0; arc < arcs_.size(); ++arc) {
    arcs_from_[arcs_[arc].from].push_back(arc);
    for (uint32_t member : {arcs_[arc].from, arcs_[arc].to})
      if (first_mention_[member] == none) first_mention_[member] = mentions++;
  }
}

void Graph::run_floyd() {
  if (members > max_floyd_members)
    throw InputError(fmt::format("Floyd routing is limited to {} hosts, routers and zones; use Dijkstra",
                                 max_floyd_members));
  std::vector<std::vector<uint32_t>> distance(members, std::vector<uint32_t>(members, unreachable));
  for (Tree& tree : trees_) tree.last_arc.assign(members, none);
  for (uint32_t arc = 0; arc < arcs_.size(); ++arc) {
    distance[arcs_[arc].from][arcs_[arc].to] = arcs_[arc].edge.links.size();
    trees_[arcs_[arc].from].last_arc[arcs_[arc].to] = arc;
  }
  for (uint32_t via = 0; via < members; ++via) {
    const std::vector<uint32_t>& onward = distance[via];
    const std::vector<uint32_t>& onward_arc = trees_[via].last_arc;
    for (uint32_t from = 0; from < members; ++from) {
      std::vector<uint32_t>& best = distance[from];
      std::vector<uint32_t>& last_arc = trees_[from].last_arc;
      uint32_t to_via = best[via];
      if (to_via == unreachable) continue;
      for (uint32_t to = 0; to < members; ++to) {
        if (to_via + onward[to] >= best[to]) continue;
        best[to] = to_via + onward[to];
        last_arc[to] = onward_arc[to];
      }
    }
  }
}

void Graph::run_dijkstra(uint32_t source, std::vector<uint32_t>& last_arc) const {
  using Entry = std::tuple<uint32_t, uint32_t, uint32_t>;  // Distance, first mention, member.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier;
  std::vector<uint32_t> distance(members, unreachable);
  last_arc.assign(members, none);
  distance[source] = 0;
  frontier.emplace(0, 0, source);
  while (!frontier.empty()) {
    auto [reached, mention, member] = frontier.top();
    frontier.pop();
    if (reached > distance[member]) continue;
    for (uint32_t arc : arcs_from_[member]) {
      uint32_t next = arcs_[arc].to;
      uint32_t length = reached + arcs_[arc].edge.links.size();
      if (length >= distance[next]) continue;
      distance[next] = length;
      last_arc[next] = arc;
      frontier.emplace(length, first_mention_[next], next);
    }
  }
}

bool Graph::follow_tree(uint32_t from, uint32_t to, Path& path) const {
  Tree& tree = trees_[from];
  if (routing_ == Routing::dijkstra) std::call_once(tree.grown, [&] { run_dijkstra(from, tree.last_arc); });
  if (tree.last_arc[to] == none) return false;

  // The tree lists the arcs backward. Zones further down stack theirs on top.
  thread_local std::vector<uint32_t> pending;
  size_t bottom = pending.size();
  for (uint32_t member = to; member != from; member = arcs_[pending.back()].from)
    pending.push_back(tree.last_arc[member]);
  bool found = true;
  while (pending.size() > bottom) {
    uint32_t arc = pending.back();
    pending.pop_back();
    found = found && path.follow(arcs_[arc].edge);
  }
  return found;
}

bool Graph::route(uint32_t from, uint32_t to, Path& path) const {
  if (routing_ != Routing::full && from != to) return follow_tree(from, to, path);
  if (auto declared = arc_of_pair_.find(pair_key(from, to)); declared != arc_of_pair_.end())
    return path.follow(arcs_[declared->second].edge);
  if (from != to) return false;
  path.add(Network::default_loopback);
  return true;
}

}  // namespace ti
