// Paths with the fewest links, in time and memory that follow the pairs in use and not the size of the graph.
//
// Most members of a real zone are hosts with one cable. Their paths are those of their switch, so they stay
// out of every search. A search ends when it reaches its target, and its path is kept. A source whose
// searches have cost as much as a whole tree of paths gets that tree. So does such a target, as the root of a
// gather is.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace ti {

class ShortestPaths {
 public:
  struct Arc {
    uint32_t from;
    uint32_t to;
    uint32_t length;
  };
  // Which of several equal paths is taken.
  enum class Ties : uint8_t {
    // Floyd-Warshall's: the one without the highest-numbered member that only one of them passes.
    as_floyd,
    // The first to be found, when members at one distance are visited in the order that the arcs mention
    // them.
    as_dijkstra,
  };

  // No two arcs have the same ends.
  ShortestPaths(uint32_t members, std::vector<Arc> arcs, Ties ties);

  // Appends the path's arcs, by their index, last one first. False if there is none. Safe to share between
  // threads.
  bool find(uint32_t from, uint32_t to, std::vector<uint32_t>& arcs) const;

 private:
  struct Member {
    std::vector<uint32_t> out;     // Sorted by where they lead.
    std::vector<uint32_t> onward;  // Those of `out` that lead to no dead end.
    uint32_t in_count = 0;
    uint32_t last_in = 0;
    uint32_t first_mention = UINT32_MAX;
    uint32_t inner = UINT32_MAX;  // Its number among the members that are no dead ends.
  };
  struct Source {
    std::mutex mutex;
    std::unordered_map<uint32_t, std::vector<uint32_t>> paths;  // By target; empty if there is none.
    uint64_t work = 0;
    std::atomic<uint64_t> work_as_target = 0;
    std::vector<uint32_t> last_arcs;  // The whole tree, by Member::inner.
  };
  class Search;

  bool find_inner(uint32_t from, uint32_t to, std::vector<uint32_t>& arcs) const;
  const ShortestPaths& backward() const;

  std::vector<Arc> arcs_;
  std::vector<Member> members_;
  std::vector<uint32_t> inner_members_;
  Ties ties_;
  uint64_t least_length_ = UINT32_MAX;
  uint64_t tree_work_ = 0;
  mutable std::deque<Source> sources_;  // By Member::inner.
  // The same with every arc turned round, and nothing but whole trees.
  mutable std::unique_ptr<ShortestPaths> backward_;
  mutable std::once_flag backward_made_;
  bool is_backward_ = false;
};

}  // namespace ti
