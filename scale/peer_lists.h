// The ways in which a rank goes through peers that are not its neighbours on a grid.
#pragma once

#include <span>

#include "scale/grid.h"

namespace ti::scale {

struct ListKind {
  const char* name;
  Rank (*length)(Seat seat);
  Rank (*at)(Seat seat, Rank turn);  // A position.
  bool (*fits)(Seat seat) = [](Seat) { return true; };
  bool wraps = false;
};

// One kind of list, among the ranks along some axes.
struct PeerList {
  const ListKind* kind = nullptr;
  Axes axes = 0;
  bool is_reversed = false;

  Rank length(const Grid& grid, Rank rank) const { return kind->length(grid.seat_of(rank, axes)); }
  // The turns go round the list. proc_null if it is empty.
  Rank peer(const Grid& grid, Rank rank, uint32_t turn) const;
  // In positions.
  Rank distance(const Grid& grid, Rank rank, Rank peer) const;
  bool fits(const Grid& grid) const { return kind->fits(grid.seat_of(0, axes)); }
  bool operator==(const PeerList&) const = default;
};

// The likeliest first.
std::vector<PeerList> peer_lists_on(const Grid& grid);
// Lists whose lengths are what a loop's turns may follow: the ranks along `axes`, one fewer, and their
// logarithm.
std::array<PeerList, 3> loop_lengths_along(Axes axes);

}  // namespace ti::scale
