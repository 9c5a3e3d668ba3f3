// The searches, against the textbook algorithms whose choices among equal paths SimGrid makes.
#include "platform/zones/shortest_paths.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace ti {
namespace {

using Arcs = std::vector<ShortestPaths::Arc>;
using Matrix = std::vector<std::vector<uint32_t>>;
constexpr uint32_t far = 1 << 30;

// Both give the last arc of the path between each two members.
Matrix plain_floyd(uint32_t size, const Arcs& arcs) {
  Matrix distance(size, std::vector<uint32_t>(size, far));
  Matrix last = distance;
  for (uint32_t arc = 0; arc < arcs.size(); ++arc) {
    distance[arcs[arc].from][arcs[arc].to] = arcs[arc].length;
    last[arcs[arc].from][arcs[arc].to] = arc;
  }
  for (uint32_t via = 0; via < size; ++via)
    for (uint32_t from = 0; from < size; ++from)
      for (uint32_t to = 0; to < size; ++to) {
        if (distance[from][via] + distance[via][to] >= distance[from][to]) continue;
        distance[from][to] = distance[from][via] + distance[via][to];
        last[from][to] = last[via][to];
      }
  return last;
}

Matrix plain_dijkstra(uint32_t size, const Arcs& arcs) {
  std::vector<uint32_t> by_mention;
  for (const ShortestPaths::Arc& arc : arcs)
    for (uint32_t member : {arc.from, arc.to})
      if (std::ranges::count(by_mention, member) == 0) by_mention.push_back(member);
  Matrix last(size, std::vector<uint32_t>(size, far));
  for (uint32_t from = 0; from < size; ++from) {
    std::vector<uint32_t> distance(size, far);
    distance[from] = 0;
    for (std::vector<uint32_t> left = by_mention; !left.empty();) {
      uint32_t nearest =
          *std::ranges::min_element(left, {}, [&](uint32_t member) { return distance[member]; });
      std::erase(left, nearest);
      for (uint32_t arc = 0; arc < arcs.size(); ++arc) {
        if (arcs[arc].from != nearest || distance[nearest] + arcs[arc].length >= distance[arcs[arc].to])
          continue;
        distance[arcs[arc].to] = distance[nearest] + arcs[arc].length;
        last[from][arcs[arc].to] = arc;
      }
    }
  }
  return last;
}

TEST(ShortestPaths, AreThoseOfThePlainAlgorithms) {
  std::mt19937 dice(1);
  for (int round = 0; round < 300; ++round) {
    uint32_t size = 2 + dice() % 24;
    uint32_t longest = 1 + dice() % 3;
    Arcs arcs;
    std::set<std::pair<uint32_t, uint32_t>> ends;
    for (uint32_t routes = dice() % (3 * size); routes > 0; --routes) {
      uint32_t one = dice() % size, other = dice() % size, length = 1 + dice() % longest;
      if (ends.emplace(one, other).second) arcs.push_back({one, other, length});
      if (dice() % 8 != 0 && ends.emplace(other, one).second) arcs.push_back({other, one, length});
    }
    bool floyd = round % 2 == 0;
    Matrix last = floyd ? plain_floyd(size, arcs) : plain_dijkstra(size, arcs);
    ShortestPaths paths(size, arcs, floyd ? ShortestPaths::Ties::as_floyd : ShortestPaths::Ties::as_dijkstra);
    // Enough to meet new searches, kept paths, and whole trees from a source and to a target.
    for (uint32_t query = 0; query < size * size; ++query) {
      uint32_t from = dice() % size, to = dice() % size;
      if (from == to) continue;
      std::vector<uint32_t> found, expected;
      ASSERT_EQ(paths.find(from, to, found), last[from][to] != far) << round;
      if (last[from][to] == far) continue;
      for (uint32_t at = to; at != from; at = arcs[expected.back()].from) expected.push_back(last[from][at]);
      ASSERT_EQ(found, expected) << round;
    }
  }
}

}  // namespace
}  // namespace ti
