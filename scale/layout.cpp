// Every way to factorise a recording's ranks is tried. The best grid is the one on which the peers are
// simplest to state, as a few short offsets or as a known list, and on which the communicators are rows or
// planes.
#include "scale/layout.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ti::scale {
namespace {

constexpr double cost_of_no_rule = 12;
constexpr double same_cost = 1e-6;

// Of the pairs of ranks that lie in a direction which some rank uses, the share that use it too.
struct Coverage {
  int directions = 0;
  double used = 0;
  double used_alike = 0;  // With as many calls.
};

Coverage coverage_of(const EndPeers& end, const Grid& grid) {
  std::map<Coordinates, size_t> usual_calls;
  double uses = 0;
  double usual_uses = 0;
  for (const EndPeers::OfRank& own : end.ranks)
    for (size_t i = 0; i < own.peers.size(); ++i, ++uses) {
      Coordinates offset = grid.offset_between(own.rank, own.peers[i], 0);
      usual_uses += usual_calls.try_emplace(offset, own.calls[i]).first->second == own.calls[i] ? 1 : 0;
    }
  double possible_uses = 0;
  for (const auto& [offset, calls] : usual_calls) {
    double pairs = 1;
    for (int axis = 0; axis < grid.dimensions; ++axis) pairs *= grid.extents[axis] - std::abs(offset[axis]);
    possible_uses += pairs;
  }
  return {static_cast<int>(usual_calls.size()), uses / possible_uses, usual_uses / possible_uses};
}

class GridCosts {
 public:
  GridCosts(const Recording& recording, const std::vector<EndPeers>& peers)
      : recording_(recording), peers_(peers) {
    for (const RankCalls& own : recording.ranks)
      communicators_.insert(own.communicators.begin(), own.communicators.end());
  }

  double of(const std::optional<Grid>& grid) {
    if (!grid) return INFINITY;
    auto [known, is_new] = costs_.try_emplace(*grid);
    if (is_new) known->second = measure(*grid);
    return known->second;
  }

 private:
  static double of_end(const EndPeers& end, const Grid& grid, const std::vector<PeerList>& lists) {
    std::map<Coordinates, Rank> offsets = end.offsets(grid, grid.all_axes());
    double steps = 0;
    for (const auto& [offset, users] : offsets)
      for (Rank step : offset) steps += std::abs(step);
    if (steps <= 1 ||
        std::ranges::any_of(lists, [&](const PeerList& list) { return end.follows(list, grid); }))
      return 1;
    if (!end.is_stencil(grid)) return cost_of_no_rule;
    // On short axes all offsets are short in any order of the axes, but only the right one has no gaps.
    constexpr double cost_of_gaps = 0.2;
    return std::min(std::log2(1 + steps) + cost_of_gaps * (1 - coverage_of(end, grid).used), cost_of_no_rule);
  }

  double measure(const Grid& grid) const {
    // The program's own word counts for much, but a Cartesian communicator may serve a side purpose.
    double cost = recording_.cartesian && grid != *recording_.cartesian ? 2 * cost_of_no_rule : 0;
    std::vector<PeerList> lists = peer_lists_on(grid);
    for (EndId end = 0; end < peers_.size(); ++end)
      if (!peers_[end].ranks.empty() && role_of(end) != Role::member)
        cost += of_end(peers_[end], grid, lists);
    std::set<std::pair<Rank, Rank>> strange;
    for (const Communicator* comm : communicators_)
      if (!grid.span_of(*comm))
        strange.emplace(comm->size(), comm->member(comm->size() - 1) - comm->member(0));
    return cost + cost_of_no_rule * static_cast<double>(strange.size());
  }

  const Recording& recording_;
  const std::vector<EndPeers>& peers_;
  std::set<const Communicator*> communicators_;
  std::map<Grid, double> costs_;
};

// Those that could give `grid`, the plainest first.
std::vector<GridRule> rules_for(const Grid& grid, bool is_cartesian) {
  std::vector<GridRule> rules;
  for (Axes fixed = 0; fixed < grid.all_axes(); ++fixed) {
    GridRule rule{grid.dimensions};
    for (int axis = 0; axis < grid.dimensions; ++axis)
      if (has_axis(fixed, axis))
        rule.fixed[axis] = grid.extents[axis];
      else
        rule.free_axes.push_back(axis);
    // MPI_Dims_create puts the largest extent first, and programs of their own accord mostly last.
    auto comes_first = [&](int a, int b) { return is_cartesian ? a > b : a < b; };
    std::ranges::sort(rule.free_axes, comes_first);
    do {
      rules.push_back(rule);
    } while (std::ranges::next_permutation(rule.free_axes, comes_first).found);
  }
  return rules;
}

void add_peers(EndPeers& end, Rank rank, const std::vector<Rank>& sequence, size_t calls) {
  std::map<Rank, size_t> counts;
  std::vector<Rank> peers;
  for (Rank peer : sequence)
    if (counts[peer]++ == 0) peers.push_back(peer);
  end.is_cyclic &= sequence.size() == calls && calls % peers.size() == 0;
  for (size_t i = 0; i < sequence.size() && end.is_cyclic; ++i)
    end.is_cyclic = end.is_wildcard ? counts[sequence[i]] == calls / peers.size()
                                    : sequence[i] == peers[i % peers.size()];
  EndPeers::OfRank& own = end.ranks.emplace_back(EndPeers::OfRank{rank, std::move(peers)});
  for (Rank peer : own.peers) own.calls.push_back(counts[peer]);
}

}  // namespace

bool EndPeers::follows(const PeerList& list, const Grid& grid) const {
  if (!is_cyclic || !list.fits(grid)) return false;
  return std::ranges::all_of(ranks, [&](const OfRank& own) {
    if (list.length(grid, own.rank) != std::ssize(own.peers)) return false;
    for (uint32_t turn = 0; turn < own.peers.size(); ++turn) {
      Rank peer = list.peer(grid, own.rank, turn);
      if (is_wildcard ? std::ranges::count(own.peers, peer) == 0 : peer != own.peers[turn]) return false;
    }
    return true;
  });
}

std::map<Coordinates, Rank> EndPeers::offsets(const Grid& grid, Axes periodic) const {
  std::map<Coordinates, Rank> users;
  for (const OfRank& own : ranks)
    for (Rank peer : own.peers) ++users[grid.offset_between(own.rank, peer, periodic)];
  return users;
}

std::vector<EndPeers> peers_of(const Recording& recording, SiteId sites) {
  std::vector<EndPeers> ends(size_t{sites} * ends_of_site);
  for (Rank rank = 0; rank < recording.rank_count(); ++rank) {
    const RankCalls& own = recording.ranks[rank];
    std::vector<std::vector<Rank>> sequences(ends.size());
    std::vector<size_t> calls(sites);
    for (const Call& call : own.calls) ++calls[call.site];
    for (const Leg& leg : own.legs) {
      if (leg.peer >= 0) sequences[leg.end].push_back(leg.peer);
      ends[leg.end].is_wildcard |= leg.is_wildcard;
    }
    for (EndId end = 0; end < ends.size(); ++end)
      if (!sequences[end].empty()) add_peers(ends[end], rank, sequences[end], calls[site_of(end)]);
  }
  return ends;
}

Rank reach_of(const std::map<Coordinates, Rank>& offsets) {
  Rank reach = 0;
  for (const auto& [offset, users] : offsets)
    for (Rank step : offset) reach = std::max(reach, std::abs(step));
  return reach;
}

bool EndPeers::is_stencil(const Grid& grid) const {
  constexpr Rank longest_reach = 8;
  constexpr double about_half = 0.45;
  Coverage coverage = coverage_of(*this, grid);
  Rank reach = reach_of(offsets(grid, grid.all_axes()));
  // A few directions may be those of an edge, or of every other rank.
  if (coverage.directions <= 2 * grid.dimensions)
    return reach <= 1 || (reach <= longest_reach && 8 * coverage.used >= 1);
  return reach <= longest_reach && coverage.used_alike >= about_half;
}

std::optional<Grid> GridRule::grid_for(Rank ranks) const {
  Grid grid{dimensions};
  for (int axis = 0; axis < dimensions; ++axis) grid.extents[axis] = std::max(fixed[axis], 1);
  if (ranks % grid.ranks() != 0) return std::nullopt;
  Coordinates extents = even_extents(ranks / grid.ranks(), static_cast<int>(free_axes.size()));
  for (size_t i = 0; i < free_axes.size(); ++i) grid.extents[free_axes[i]] = extents[i];
  return grid;
}

Layout find_layout(std::span<const Recording* const> recordings,
                   std::span<const std::vector<EndPeers>> peers) {
  std::vector<GridCosts> costs;
  for (size_t i = 0; i < recordings.size(); ++i) costs.emplace_back(*recordings[i], peers[i]);
  const Recording& largest = *recordings.back();
  std::vector<Grid> candidates = grids_of(largest.rank_count(), 1, 1);
  for (int dimensions = 2; dimensions <= most_axes; ++dimensions)
    std::ranges::copy(grids_of(largest.rank_count(), dimensions, 2), std::back_inserter(candidates));
  if (largest.cartesian) candidates.push_back(*largest.cartesian);
  double least_of_largest = INFINITY;
  for (const Grid& grid : candidates) least_of_largest = std::min(least_of_largest, costs.back().of(grid));

  Layout layout;
  double least = INFINITY;
  for (const Grid& grid : candidates) {
    if (costs.back().of(grid) > least_of_largest + same_cost) continue;
    for (const GridRule& rule : rules_for(grid, largest.cartesian.has_value())) {
      // Among equals, the fewest axes win, and the fewest fixed ones.
      double cost = 1e-3 * (2 * rule.dimensions - static_cast<int>(rule.free_axes.size()));
      for (size_t i = 0; i < recordings.size(); ++i)
        cost += costs[i].of(rule.grid_for(recordings[i]->rank_count()));
      if (cost > least - same_cost) continue;
      least = cost;
      layout.rule = rule;
    }
  }
  for (size_t i = 0; i < recordings.size(); ++i) {
    Grid best = layout.rule.grid_for(recordings[i]->rank_count()).value();
    for (const Grid& grid : grids_of(best.ranks(), best.dimensions, 1))
      if (costs[i].of(grid) < costs[i].of(best) - same_cost) best = grid;
    layout.grids.push_back(best);
  }
  return layout;
}

}  // namespace ti::scale
