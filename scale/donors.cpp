#include "scale/donors.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace ti::scale {
namespace {

// From 0 to 1 along each axis.
using Place = std::array<double, most_axes>;

Place place_on(const Grid& grid, Rank rank) {
  Place place{};
  Coordinates at = grid.coordinates_of(rank);
  for (int axis = 0; axis < grid.dimensions; ++axis) place[axis] = (at[axis] + 0.5) / grid.extents[axis];
  return place;
}

// The nearest of its class, so that a load that varies over the grid keeps its shape.
std::vector<Rank> donors_by(const Structure& structure, const ClassRule& rule, const Grid& grid) {
  const Grid& base = structure.base_grid();
  std::array<std::unordered_map<uint64_t, std::vector<Rank>>, 2> classes;
  std::vector<Place> places;
  for (Rank rank = 0; rank < base.ranks(); ++rank) {
    places.push_back(place_on(base, rank));
    for (bool by_length : {false, true})
      classes[by_length ? 1 : 0][structure.class_of(rule, base, rank, by_length)].push_back(rank);
  }
  std::vector<Rank> donors;
  for (Rank rank = 0; rank < grid.ranks(); ++rank) {
    const std::vector<Rank>* alike = &classes[1][structure.class_of(rule, grid, rank, true)];
    if (alike->empty()) alike = &classes[0][structure.class_of(rule, grid, rank)];
    if (alike->empty()) return {};
    Place place = place_on(grid, rank);
    donors.push_back(std::ranges::min(*alike, {}, [&](Rank donor) {
      double distance = 0;
      for (int axis = 0; axis < most_axes; ++axis) distance += std::abs(place[axis] - places[donor][axis]);
      return distance;
    }));
  }
  return donors;
}

}  // namespace

std::vector<Rank> donors_for(const Structure& structure, const Grid& grid) {
  for (const ClassRule& rule : structure.class_rules) {
    // Round a periodic axis, even and odd ranks must alternate all the way.
    bool wraps_evenly = true;
    for (int axis = 0; axis < grid.dimensions; ++axis)
      wraps_evenly &= !has_axis(structure.periodic, axis) ||
                      grid.extents[axis] % rule.modulus == structure.base_grid().extents[axis] % rule.modulus;
    if (!wraps_evenly) continue;
    if (std::vector<Rank> donors = donors_by(structure, rule, grid); !donors.empty()) return donors;
  }
  return {};
}

}  // namespace ti::scale
