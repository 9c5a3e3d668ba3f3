#include "scale/peer_lists.h"

#include <algorithm>
#include <bit>

#include "trace/vocabulary.h"

namespace ti::scale {
namespace {

Rank width_of(Rank number) { return static_cast<Rank>(std::bit_width(static_cast<uint32_t>(number))); }
Rank stages_of(Seat seat) { return width_of(seat.size - 1); }
Rank one_peer(Seat /*seat*/) { return 1; }
Rank other_peers(Seat seat) { return seat.size - 1; }
Rank all_peers(Seat seat) { return seat.size; }
Rank one_parent(Seat seat) { return seat.position > 0 ? 1 : 0; }
Rank doublings_ahead(Seat seat) { return width_of(seat.size - 1 - seat.position); }
bool is_binary(Seat seat) { return std::has_single_bit(static_cast<uint32_t>(seat.size)); }
bool is_any(Seat /*seat*/) { return true; }

Rank ahead_by(Seat seat, Rank steps) { return (seat.position + steps + seat.size) % seat.size; }

template <Rank fan>
constexpr ListKind heap_children{
    "a tree", [](Seat seat) { return std::clamp(seat.size - 1 - fan * seat.position, 0, fan); },
    [](Seat seat, Rank turn) { return fan * seat.position + 1 + turn; }};
template <Rank fan>
constexpr ListKind heap_parent{"a tree", one_parent,
                               [](Seat seat, Rank) { return (seat.position - 1) / fan; }};

// With several times as many columns as rows, runs of so many ranks move together.
Rank transposed(Seat seat, Rank /*turn*/) {
  Rank run = seat.size / seat.rows / seat.rows;
  Rank block = seat.position / run;
  return (block % seat.rows * seat.rows + block / seat.rows) * run + seat.position % run;
}

constexpr ListKind everyone{"every rank", all_peers, [](Seat, Rank turn) { return turn; }};
constexpr ListKind everyone_else{"every rank", other_peers,
                                 [](Seat seat, Rank turn) { return turn + (turn >= seat.position ? 1 : 0); }};
constexpr ListKind butterfly{"a butterfly", stages_of,
                             [](Seat seat, Rank turn) { return seat.position ^ 1 << turn; }, is_binary};

constexpr ListKind list_kinds[] = {
    {"a root", one_peer, [](Seat, Rank) { return 0; }},
    {"a root", one_peer, [](Seat seat, Rank) { return seat.size - 1; }},
    everyone_else,
    everyone,
    butterfly,
    // Each rank has its lowest bit from its parent.
    {"a tree", one_parent, [](Seat seat, Rank) { return seat.position & (seat.position - 1); }},
    {"a tree",
     [](Seat seat) { return std::min(doublings_ahead(seat), std::countr_zero(uint32_t(seat.position))); },
     [](Seat seat, Rank turn) { return seat.position + (1 << turn); }},
    // And here its highest.
    {"a tree", one_parent,
     [](Seat seat, Rank) { return seat.position ^ 1 << (width_of(seat.position) - 1); }},
    {"a tree", [](Seat seat) { return std::max(0, doublings_ahead(seat) - width_of(seat.position)); },
     [](Seat seat, Rank turn) { return seat.position + (1 << (width_of(seat.position) + turn)); }},
    heap_parent<2>,
    heap_children<2>,
    heap_parent<3>,
    heap_children<3>,
    heap_parent<4>,
    heap_children<4>,
    {"doubling shifts", stages_of, [](Seat seat, Rank turn) { return ahead_by(seat, 1 << turn); }, is_any,
     true},
    {"doubling shifts", stages_of, [](Seat seat, Rank turn) { return ahead_by(seat, -(1 << turn)); }, is_any,
     true},
    {"doubling shifts", doublings_ahead, [](Seat seat, Rank turn) { return seat.position + (1 << turn); }},
    {"doubling shifts", [](Seat seat) { return width_of(seat.position); },
     [](Seat seat, Rank turn) { return seat.position - (1 << turn); }},
    {"all shifts", other_peers, [](Seat seat, Rank turn) { return ahead_by(seat, turn + 1); }},
    {"all shifts", all_peers, [](Seat seat, Rank turn) { return ahead_by(seat, turn); }},
    {"all shifts", all_peers, [](Seat seat, Rank turn) { return ahead_by(seat, -turn); }},
    {"all pairs", other_peers, [](Seat seat, Rank turn) { return seat.position ^ (turn + 1); }, is_binary},
    {"all pairs", all_peers, [](Seat seat, Rank turn) { return seat.position ^ turn; }, is_binary},
    {"a transposition", one_peer, transposed,
     [](Seat seat) { return seat.rows > 1 && seat.size / seat.rows % seat.rows == 0; }},
    {"a mirror", one_peer, [](Seat seat, Rank) { return seat.size - 1 - seat.position; }},
    {"two halves", one_peer, [](Seat seat, Rank) { return ahead_by(seat, seat.size / 2); }, is_any, true},
    {"two halves", one_peer, [](Seat seat, Rank) { return ahead_by(seat, -(seat.size / 2)); }, is_any, true},
};

constexpr ListKind logarithm{"", stages_of, [](Seat, Rank) { return 0; }};

}  // namespace

Rank PeerList::peer(const Grid& grid, Rank rank, uint32_t turn) const {
  Seat seat = grid.seat_of(rank, axes);
  Rank count = kind->length(seat);
  if (count == 0) return proc_null;
  auto index = static_cast<Rank>(turn % count);
  return grid.rank_at(rank, axes, kind->at(seat, is_reversed ? count - 1 - index : index));
}

Rank PeerList::distance(const Grid& grid, Rank rank, Rank peer) const {
  Seat seat = grid.seat_of(rank, axes);
  Rank apart = std::abs(seat.position - grid.seat_of(peer, axes).position);
  if (kind->wraps && !std::has_single_bit(static_cast<uint32_t>(apart))) apart = seat.size - apart;
  return std::max(1, kind->wraps && is_binary(seat) ? std::min(apart, seat.size - apart) : apart);
}

std::vector<PeerList> peer_lists_on(const Grid& grid) {
  std::vector<PeerList> lists;
  for (Axes axes = grid.all_axes(); axes > 0; --axes)
    for (bool is_reversed : {false, true})
      for (const ListKind& kind : list_kinds) lists.push_back({&kind, axes, is_reversed});
  return lists;
}

std::array<PeerList, 3> loop_lengths_along(Axes axes) {
  return {{{&everyone_else, axes}, {&everyone, axes}, {&logarithm, axes}}};
}

}  // namespace ti::scale
