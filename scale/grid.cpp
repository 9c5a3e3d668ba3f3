#include "scale/grid.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace ti::scale {

Axes axes_of(const Coordinates& offset) {
  Axes axes = 0;
  for (int axis = 0; axis < most_axes; ++axis) axes |= offset[axis] != 0 ? 1U << axis : 0;
  return axes;
}

Rank Grid::size_along(Axes axes) const {
  Rank size = 1;
  for (int axis = 0; axis < dimensions; ++axis) size *= has_axis(axes, axis) ? extents[axis] : 1;
  return size;
}

Coordinates Grid::coordinates_of(Rank rank) const {
  Coordinates at{};
  for (int axis = 0; axis < dimensions; rank /= extents[axis++]) at[axis] = rank % extents[axis];
  return at;
}

Rank Grid::moved(Rank rank, const Coordinates& offset) const {
  Rank stride = 1;
  for (int axis = 0; axis < dimensions; stride *= extents[axis++]) {
    if (offset[axis] == 0) continue;
    Rank extent = extents[axis];
    Rank from = rank / stride % extent;
    Rank to = from + offset[axis];
    if (to < 0 || to >= extent) to = (to % extent + extent) % extent;
    rank += (to - from) * stride;
  }
  return rank;
}

Coordinates Grid::offset_between(Rank from, Rank to, Axes periodic) const {
  Coordinates start = coordinates_of(from);
  Coordinates offset = coordinates_of(to);
  for (int axis = 0; axis < dimensions; ++axis) {
    Rank& steps = offset[axis] -= start[axis];
    if (!has_axis(periodic, axis)) continue;
    if (steps < 0) steps += extents[axis];
    if (2 * steps > extents[axis]) steps -= extents[axis];
  }
  return offset;
}

Seat Grid::seat_of(Rank rank, Axes axes) const {
  Seat seat;
  for (int axis = 0; axis < dimensions; rank /= extents[axis++]) {
    if (!has_axis(axes, axis)) continue;
    seat.position += rank % extents[axis] * seat.size;
    seat.size *= seat.rows = extents[axis];
  }
  return seat;
}

Rank Grid::rank_at(Rank rank, Axes axes, Rank position) const {
  Rank stride = 1;
  for (int axis = 0; axis < dimensions; stride *= extents[axis++]) {
    if (!has_axis(axes, axis)) continue;
    rank += (position % extents[axis] - rank / stride % extents[axis]) * stride;
    position /= extents[axis];
  }
  return rank;
}

std::optional<Axes> Grid::span_of(const Communicator& comm) const {
  if (comm.is_inter()) return std::nullopt;
  Rank first = comm.member(0);
  Axes axes =
      comm.size() == ranks() ? all_axes() : axes_of(offset_between(first, comm.member(comm.size() - 1), 0));
  if (size_along(axes) != comm.size()) return std::nullopt;
  for (Rank position = 0; position < comm.size(); ++position)
    if (comm.member(position) != rank_at(first, axes, position)) return std::nullopt;
  return axes;
}

std::string Grid::text() const {
  return fmt::format("{}", fmt::join(extents.rend() - dimensions, extents.rend(), "x"));
}

std::optional<Grid> grid_from(const std::vector<int64_t>& extents) {
  if (extents.empty() || extents.size() > most_axes) return std::nullopt;
  Grid grid{static_cast<int>(extents.size())};
  int64_t ranks = 1;
  for (int axis = 0; axis < grid.dimensions; ++axis) {
    int64_t extent = extents[grid.dimensions - 1 - axis];
    if (extent < 1 || extent > INT32_MAX / ranks) return std::nullopt;
    ranks *= extent;
    grid.extents[axis] = static_cast<Rank>(extent);
  }
  return grid;
}

std::vector<Grid> grids_of(Rank ranks, int dimensions, Rank least) {
  if (dimensions == 1) return ranks < least ? std::vector<Grid>() : std::vector{Grid{1, {ranks, 1, 1, 1}}};
  std::vector<Grid> grids;
  auto add_with_last = [&](Rank last) {
    if (last < least) return;
    for (Grid grid : grids_of(ranks / last, dimensions - 1, least)) {
      grid.extents[grid.dimensions++] = last;
      grids.push_back(grid);
    }
  };
  for (Rank factor = 1; factor <= ranks / factor; ++factor) {
    if (ranks % factor != 0) continue;
    add_with_last(factor);
    if (factor != ranks / factor) add_with_last(ranks / factor);
  }
  return grids;
}

Coordinates even_extents(Rank ranks, int dimensions) {
  Coordinates extents = std::ranges::min(grids_of(ranks, dimensions, 1), {}, [](const Grid& grid) {
                          return std::pair(std::accumulate(grid.extents.begin(), grid.extents.end(), 0),
                                           std::ranges::max(grid.extents));
                        }).extents;
  std::ranges::sort(extents, std::greater());
  return extents;
}

}  // namespace ti::scale
