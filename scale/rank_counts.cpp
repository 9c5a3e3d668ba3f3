#include "scale/rank_counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace ti::scale {
namespace {

bool is_power_of_two(Rank ranks) { return std::has_single_bit(static_cast<uint32_t>(ranks)); }

bool has_equal_sides(const GridRule& rule, Rank ranks) {
  for (Rank extent : rule.fixed) ranks /= std::max(extent, 1);
  auto axes = static_cast<double>(rule.free_axes.size());
  return std::pow(std::round(std::pow(ranks, 1 / axes)), axes) == ranks;
}

// A program that lets MPI lay out its ranks takes any number. Otherwise, what all recordings have in common
// may be what it demands.
std::string unseen_kind_of(const Structure& structure, Rank ranks) {
  const GridRule& rule = structure.layout.rule;
  auto all_are = [&](auto test) {
    return std::ranges::all_of(structure.layout.grids, [&](const Grid& grid) { return test(grid.ranks()); });
  };
  if (structure.base().cartesian || has_equal_sides(rule, ranks) ||
      !all_are([&](Rank recorded) { return has_equal_sides(rule, recorded); }) ||
      (all_are(is_power_of_two) && is_power_of_two(ranks)))
    return "";
  return fmt::format("{}, as in every recording (if not, name a grid with --grid)",
                     rule.free_axes.size() == 2   ? "a square"
                     : rule.free_axes.size() == 3 ? "a cube"
                                                  : "a fourth power");
}

}  // namespace

std::string need_unmet_by(const Structure& structure, const Grid& grid) {
  const Grid& base = structure.base_grid();
  if (grid.dimensions != base.dimensions) return fmt::format("a grid of {} dimensions", base.dimensions);
  for (const PeerList& list : structure.lists)
    if (!list.fits(grid))
      return fmt::format("a number that suits {}, such as a power of two", list.kind->name);
  const ClassRule& rule = structure.class_rules[0];
  for (int axis = 0; axis < grid.dimensions; ++axis) {
    Rank extent = grid.extents[axis];
    Rank least = std::min(base.extents[axis], std::max(2 * rule.depth[axis], 2));
    if (has_axis(structure.stencil_axes, axis) && extent < least)
      return fmt::format("at least {} ranks along each axis, and these lie as {}", least, grid.text());
    bool has_seam = rule.depth[axis] > 0 || has_axis(structure.periodic, axis);
    if (has_seam && extent % rule.modulus != base.extents[axis] % rule.modulus)
      return fmt::format("extents that are even or odd as in the largest recording's {}", base.text());
  }
  return "";
}

std::string need_unmet_by(const Structure& structure, Rank ranks) {
  if (std::string kind = unseen_kind_of(structure, ranks); !kind.empty()) return kind;
  std::optional<Grid> grid = structure.layout.rule.grid_for(ranks);
  return grid ? need_unmet_by(structure, *grid) : "whole rows, of the length that the recordings have";
}

std::optional<Rank> next_count(const Structure& structure, Rank ranks, int direction) {
  // Beyond its neighbours, a count can only have been refused for not being a cube, a power of two or the
  // like.
  constexpr Rank near = 64;
  const GridRule& rule = structure.layout.rule;
  for (int64_t count = ranks + direction;
       count > ranks / 8 && count <= std::min<int64_t>(8LL * ranks, max_ranks); count += direction) {
    auto candidate = static_cast<Rank>(count);
    bool is_round =
        is_power_of_two(candidate) || (rule.free_axes.size() > 1 && has_equal_sides(rule, candidate));
    if ((std::abs(count - ranks) <= near || is_round) && need_unmet_by(structure, candidate).empty())
      return candidate;
  }
  return std::nullopt;
}

}  // namespace ti::scale
