// A communicator's ranks by node, and the phases of a collective that works within nodes and between them in
// turn.
#pragma once

#include <vector>

#include "platform/platform.h"
#include "replay/collectives/call.h"

namespace ti::collectives {

// Nodes are numbered in the order of their first ranks, and a node's ranks by their *place* on it.
class Levels {
 public:
  Levels(const Communicator& comm, const std::vector<HostId>& host_of_rank);

  // There are several nodes, and one of them has several ranks.
  bool has_two() const { return nodes() > 1 && nodes() < std::ssize(ranks_); }
  bool is_even() const { return is_even_; }
  bool is_in_blocks() const { return is_in_blocks_; }

  Rank nodes() const { return static_cast<Rank>(firsts_.size()) - 1; }
  Rank size_of(Rank node) const { return firsts_[node + 1] - firsts_[node]; }
  Rank node_of(Rank rank) const { return node_of_[rank]; }
  Rank place_of(Rank rank) const { return place_of_[rank]; }
  Rank rank_at(Rank node, Rank place) const { return ranks_[firsts_[node] + place]; }

 private:
  std::vector<Rank> node_of_;
  std::vector<Rank> place_of_;
  std::vector<Rank> ranks_;   // Node after node.
  std::vector<Rank> firsts_;  // Of each node in those, and their end.
  bool is_even_ = true;
  bool is_in_blocks_ = true;
};

// `phase` is a Call::phase() whose root is a place, or a node. The library picks its algorithm as for a
// communicator of that size. The second is for the ranks that have this rank's place.
void plan_within_node(Call phase, Schedule& schedule);
void plan_across_nodes(Call phase, Schedule& schedule);

}  // namespace ti::collectives
