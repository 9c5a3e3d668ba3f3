#include "scale/structure.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

namespace ti::scale {

using Peers = EndRule::Peers;

Structure::Structure(std::vector<const Recording*> series, const Sites& all_sites)
    : recordings(std::move(series)),
      sites(all_sites),
      ends(size_t{sites.size()} * ends_of_site),
      growth(sites.size()) {
  std::vector<std::vector<EndPeers>> peers;
  for (const Recording* recording : recordings) peers.push_back(peers_of(*recording, sites.size()));
  layout = find_layout(recordings, peers);
  for (size_t i = 0; i < recordings.size(); ++i) settings.push_back({layout.grids[i], recordings[i]->size});
  find_end_rules(peers);
  find_periods(peers);
  find_offsets();
  find_families();
  link_exchanges();
  find_class_rules();
}

void Structure::set_growth(SiteId site, const PeerList& list) {
  growth[site] = list;
  if (std::ranges::count(lists, list) == 0) lists.push_back(list);
}

void Structure::find_end_rules(std::span<const std::vector<EndPeers>> peers) {
  const Grid& grid = base_grid();
  std::vector<PeerList> candidates = peer_lists_on(grid);
  for (EndId end = 0; end < ends.size(); ++end) {
    const EndPeers& in_base = peers.back()[end];
    if (in_base.ranks.empty()) continue;
    auto holds_everywhere = [&](const PeerList& list) {
      for (size_t i = peers.size(); i-- > 0;)
        if (!peers[i][end].follows(list, layout.grids[i])) return false;
      return true;
    };
    auto list = std::ranges::find_if(candidates, holds_everywhere);
    bool is_root = role_of(end) == Role::member;
    std::map<Coordinates, Rank> used = in_base.offsets(grid, grid.all_axes());
    // On a short axis every rank is a neighbour, so a list is told by ranks that have one peer in common.
    bool is_shared = list != candidates.end() && in_base.ranks.size() > 2 &&
                     std::ranges::all_of(in_base.ranks, [&](const EndPeers::OfRank& own) {
                       return own.peers == in_base.ranks[0].peers;
                     });
    bool is_to_all = list != candidates.end() && list->axes == grid.all_axes() &&
                     std::ssize(in_base.ranks[0].peers) >= grid.ranks() - 1 && in_base.ranks.size() == 1;
    if (list != candidates.end() && (is_root || is_shared || is_to_all || reach_of(used) > 1)) {
      ends[end] = {Peers::list, *list};
      if (std::ranges::count(lists, *list) == 0) lists.push_back(*list);
      Grid larger = grid;
      for (int axis = 0; axis < grid.dimensions; ++axis) larger.extents[axis] = 4;
      if (list->length(larger, 0) > 1 || list->length(larger, larger.ranks() - 1) > 1)
        growth[site_of(end)] = *list;
    } else if (!is_root) {
      ends[end].peers = in_base.is_stencil(grid) ? Peers::offsets : Peers::irregular;
    }
  }
}

void Structure::find_periods(std::span<const std::vector<EndPeers>> peers) {
  const Grid& grid = base_grid();
  for (EndId end = 0; end < ends.size(); ++end) {
    if (ends[end].peers != Peers::offsets) continue;
    for (const auto& [offset, users] : peers.back()[end].offsets(grid, 0)) {
      stencil_axes |= axes_of(offset);
      for (int axis = 0; axis < grid.dimensions; ++axis)
        if (grid.extents[axis] > 2 && std::abs(offset[axis]) == grid.extents[axis] - 1)
          periodic |= 1U << axis;
    }
  }
  // Two ranks in a row are each other's neighbour either way. On a periodic axis, they are so twice.
  std::array<size_t, most_axes> messages{};
  for (const Leg& leg : base().ranks[0].legs)
    if (ends[leg.end].peers == Peers::offsets && leg.peer >= 0)
      if (Axes axes = axes_of(grid.coordinates_of(leg.peer)); std::has_single_bit(axes))
        ++messages[std::countr_zero(axes)];
  size_t on_periodic_axis = periodic != 0 ? messages[std::countr_zero(periodic)] : 0;
  bool is_declared = base().cartesian == grid;
  for (int axis = 0; axis < grid.dimensions; ++axis)
    if (grid.extents[axis] == 2 &&
        (is_declared ? has_axis(base().cartesian_periods, axis)
                     : on_periodic_axis > 0 && 3 * messages[axis] > 2 * on_periodic_axis))
      periodic |= 1U << axis;
}

// Half way round is as far in both directions. Such sends take turns, and a receive mirrors its send.
void Structure::find_offsets() {
  const Grid& grid = base_grid();
  offsets.resize(grid.ranks());
  for (Rank rank = 0; rank < grid.ranks(); ++rank) {
    std::map<Coordinates, int> turns;
    for (const Leg& leg : base().ranks[rank].legs) {
      Coordinates& offset = offsets[rank].emplace_back();
      if (ends[leg.end].peers != Peers::offsets || leg.peer < 0) continue;
      offset = grid.offset_between(rank, leg.peer, periodic);
      auto is_half_way = [&](int axis) {
        return has_axis(periodic, axis) && 2 * offset[axis] == grid.extents[axis];
      };
      bool is_ambiguous = is_half_way(0) || is_half_way(1) || is_half_way(2) || is_half_way(3);
      if (is_ambiguous && leg.role() == Role::send && turns[offset]++ % 2 == 0)
        for (int axis = 0; axis < grid.dimensions; ++axis) offset[axis] *= is_half_way(axis) ? -1 : 1;
      for (int axis = 0; axis < grid.dimensions; ++axis)
        if (!has_axis(periodic, axis))
          edges.depth[axis] = std::max(edges.depth[axis], std::abs(offset[axis]));
    }
  }
  for (Rank rank = 0; rank < grid.ranks(); ++rank)
    for (size_t i = 0; const Leg& leg : base().ranks[rank].legs) {
      Coordinates& offset = offsets[rank][i++];
      if (leg.role() != Role::receive || leg.partner == Leg::alone ||
          ends[base().ranks[leg.peer].legs[leg.partner].end].peers != Peers::offsets)
        continue;
      std::ranges::transform(offsets[leg.peer][leg.partner], offset.begin(), std::negate());
    }
}

void Structure::find_families() {
  families = {{0, -1}};
  std::map<const Communicator*, uint32_t> family_of;
  for (const RankCalls& own : base().ranks) {
    std::map<Axes, int> counts;
    for (const Communicator* comm : own.communicators) {
      std::optional<Axes> axes = base_grid().span_of(*comm);
      if (!axes) continue;
      Family family{*axes, comm->is_world() ? 0 : ++counts[*axes]};
      auto known = std::ranges::find(families, family);
      if (family_of.try_emplace(comm, known - families.begin()).second && known == families.end())
        families.push_back(family);
    }
  }
  for (const Action& form : base().forms) {
    is_strange_form_.push_back(form.comm != nullptr && !family_of.contains(form.comm));
    family_of_form.push_back(family_of.contains(form.comm) ? family_of[form.comm] : 0);
  }
}

void Structure::link_exchanges() {
  for (EndId end = 0; end < ends.size(); ++end) ends[end].exchange = end;
  auto exchange_of = [&](EndId end) {
    while (ends[end].exchange != end) end = ends[end].exchange;
    return end;
  };
  auto link = [&](EndId a, EndId b) {
    auto [low, high] = std::minmax({exchange_of(a), exchange_of(b)});
    ends[high].exchange = low;
  };
  for (const RankCalls& own : base().ranks)
    for (size_t i = 0; i < own.calls.size(); ++i)
      for (const Leg& leg : own.legs_of(i)) {
        const Action& form = base().forms[own.calls[i].form];
        const Leg* partner = base().partner_of(leg, form);
        if (partner != nullptr) link(leg.end, partner->end);
        // With one inner rank in a row, its sends and receives meet only those of the edges, and not yet each
        // other.
        if (EndId send = end_of(site_of(leg.end), Role::send); form.kind == Kind::sendrecv &&
                                                               ends[send].peers == Peers::offsets &&
                                                               ends[leg.end].peers == Peers::offsets)
          link(leg.end, send);
        if (form.kind == Kind::collective) link(leg.end, end_of(site_of(leg.end), Role::member));
        if (is_strange_form_[own.calls[i].form] || (leg.is_paired && partner == nullptr))
          ends[leg.end].peers = Peers::irregular;
      }
  for (EndId end = 0; end < ends.size(); ++end) ends[end].exchange = exchange_of(end);
  for (const EndRule& rule : ends)
    if (rule.peers == Peers::irregular) ends[rule.exchange].peers = Peers::irregular;
  for (EndRule& rule : ends)
    if (ends[rule.exchange].peers == Peers::irregular) rule.peers = Peers::irregular;
}

uint64_t Structure::class_of(const ClassRule& rule, const Grid& grid, Rank rank, bool by_length) const {
  uint64_t hash = add_to_hash(0, rank == 0 ? 1 : 0);
  Coordinates at = grid.coordinates_of(rank);
  for (int axis = 0; axis < grid.dimensions; ++axis) {
    Rank extent = grid.extents[axis];
    Rank depth = rule.depth[axis];
    for (Rank feature : {std::min(at[axis], depth), std::min(extent - 1 - at[axis], depth),
                         at[axis] % rule.modulus, Rank{has_axis(stencil_axes, axis) && extent == 1}})
      hash = add_to_hash(hash, feature);
  }
  for (const PeerList& list : lists) {
    Rank length = list.length(grid, rank);
    hash = add_to_hash(hash, std::min(length, by_length ? 2 : 1));
    hash = add_to_hash(hash, length == 1 && list.peer(grid, rank, 0) == rank ? 1 : 0);
  }
  return hash;
}

// Of what a rank does with others, as far as a copy would keep it.
uint64_t Structure::signature_of(Rank rank) const {
  const RankCalls& own = base().ranks[rank];
  uint64_t in_order = 0;
  uint64_t in_any_order = 0;
  std::set<EndId> in_growing_loops;
  for (size_t i = 0; i < own.legs.size(); ++i) {
    const Leg& leg = own.legs[i];
    Peers peers = ends[leg.end].peers;
    if (peers == Peers::irregular) continue;
    if (growth[site_of(leg.end)]) {
      in_growing_loops.insert(leg.end);
      continue;
    }
    uint64_t hash = add_to_hash(0, leg.peer < 0 ? 0 : leg.peer == rank ? 1 : 2);
    for (Rank step : offsets[rank][i]) hash = add_to_hash(hash, step);
    in_order = add_to_hash(add_to_hash(in_order, leg.end), leg.is_wildcard ? 0 : hash);
    in_any_order += hash;
  }
  return std::accumulate(in_growing_loops.begin(), in_growing_loops.end(), in_order + in_any_order,
                         add_to_hash);
}

void Structure::find_class_rules() {
  constexpr Rank deepest = 3;
  const Grid& grid = base_grid();
  std::vector<uint64_t> signatures;
  for (Rank rank = 0; rank < grid.ranks(); ++rank) signatures.push_back(signature_of(rank));
  for (Rank modulus : {1, 2, 4})
    for (Rank depth = 0; depth <= deepest; ++depth) {
      ClassRule rule{edges.depth, modulus};
      for (Rank& of_axis : rule.depth) of_axis = std::max(of_axis, depth);
      std::map<uint64_t, uint64_t> of_class;
      bool holds = true;
      for (Rank rank = 0; rank < grid.ranks() && holds; ++rank)
        holds = of_class.try_emplace(class_of(rule, grid, rank), signatures[rank]).first->second ==
                signatures[rank];
      if (holds) class_rules.push_back(rule);
      if (holds) break;
    }
  if (class_rules.empty()) class_rules.push_back(edges);
}

std::string Structure::describe() const {
  std::vector<std::string> parts;
  const Grid& grid = base_grid();
  if (stencil_axes != 0)
    parts.push_back(fmt::format("neighbours on {} {}-D grid",
                                (periodic & stencil_axes) == stencil_axes ? "a periodic"
                                : periodic == 0                           ? "an open"
                                                                          : "a partly periodic",
                                grid.dimensions));
  for (EndId end = 0; end < ends.size(); ++end)
    if (ends[end].peers == Peers::list && role_of(end) != Role::member &&
        std::ranges::count(parts, ends[end].list.kind->name) == 0)
      parts.emplace_back(ends[end].list.kind->name);
  if (std::ranges::any_of(families,
                          [&](Family family) { return family.axes != 0 && family.axes != grid.all_axes(); }))
    parts.emplace_back("rows or planes as communicators");
  return parts.empty() ? "collectives alone" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace ti::scale
