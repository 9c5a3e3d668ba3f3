// Ranks as the points of a grid with one to four axes. Along axis 0, they are consecutive.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "trace/definitions.h"

namespace ti::scale {

inline constexpr int most_axes = 4;
using Coordinates = std::array<Rank, most_axes>;
using Axes = unsigned;  // A bit for each.

inline bool has_axis(Axes axes, int axis) { return (axes >> axis & 1) != 0; }
Axes axes_of(const Coordinates& offset);

// A rank's place among those that differ from it only along some axes: its row, its plane, or all.
struct Seat {
  Rank position = 0;
  Rank size = 1;
  Rank rows = 1;  // The extent of the last of those axes.
};

struct Grid {
  int dimensions = 1;
  Coordinates extents = {1, 1, 1, 1};

  Rank ranks() const { return size_along(all_axes()); }
  Axes all_axes() const { return (1U << dimensions) - 1; }
  Rank size_along(Axes axes) const;
  Coordinates coordinates_of(Rank rank) const;
  // Round the ends.
  Rank moved(Rank rank, const Coordinates& offset) const;
  // The shorter way round the `periodic` axes.
  Coordinates offset_between(Rank from, Rank to, Axes periodic) const;

  Seat seat_of(Rank rank, Axes axes) const;
  Rank rank_at(Rank rank, Axes axes, Rank position) const;
  // If the members are a row, a plane or the like, in their natural order.
  std::optional<Axes> span_of(const Communicator& comm) const;

  // "8x4x4", with axis 0 last, as for MPI_Cart_create.
  std::string text() const;
  auto operator<=>(const Grid&) const = default;
};

// From extents in the order of Grid::text(). Empty if there are too many, or none.
std::optional<Grid> grid_from(const std::vector<int64_t>& extents);
// Every way to lay out `ranks` on that many axes, with extents of `least` or more.
std::vector<Grid> grids_of(Rank ranks, int dimensions, Rank least);
// The extents that are nearest each other, largest first.
Coordinates even_extents(Rank ranks, int dimensions);

}  // namespace ti::scale
