#include "replay/collectives/levels.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace ti::collectives {
namespace {

template <class RankAt>
void plan_among(Call phase, Rank own, Rank size, RankAt rank_at, Schedule& schedule) {
  phase.levels = nullptr;
  phase.rank = own;
  phase.size = size;
  size_t first = schedule.steps().size();
  plan(phase, schedule);
  for (size_t i = first; i < schedule.steps().size(); ++i)
    schedule.steps()[i].peer = rank_at(schedule.steps()[i].peer);
  schedule.wait_all();
}

}  // namespace

Levels::Levels(const Communicator& comm, const std::vector<HostId>& host_of_rank)
    : ranks_(comm.size()), firsts_{0} {
  std::unordered_map<HostId, Rank> nodes;
  std::vector<Rank> sizes;
  for (Rank rank = 0; rank < comm.size(); ++rank) {
    auto [node, is_new] = nodes.try_emplace(host_of_rank[comm.member(rank)], sizes.size());
    if (is_new) sizes.push_back(0);
    node_of_.push_back(node->second);
    place_of_.push_back(sizes[node->second]++);
  }
  std::partial_sum(sizes.begin(), sizes.end(), std::back_inserter(firsts_));
  for (Rank rank = 0; rank < comm.size(); ++rank) ranks_[firsts_[node_of_[rank]] + place_of_[rank]] = rank;
  is_even_ = std::ranges::min(sizes) == std::ranges::max(sizes);
  is_in_blocks_ = std::ranges::is_sorted(node_of_);
}

void plan_within_node(Call phase, Schedule& schedule) {
  const Levels& levels = *phase.levels;
  Rank node = levels.node_of(phase.rank);
  plan_among(
      phase, levels.place_of(phase.rank), levels.size_of(node),
      [&](Rank place) { return levels.rank_at(node, place); }, schedule);
}

void plan_across_nodes(Call phase, Schedule& schedule) {
  const Levels& levels = *phase.levels;
  Rank place = levels.place_of(phase.rank);
  plan_among(
      phase, levels.node_of(phase.rank), levels.nodes(),
      [&](Rank node) { return levels.rank_at(node, place); }, schedule);
}

}  // namespace ti::collectives
