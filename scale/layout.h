// Finds the grid that each recording's ranks lie on, and the rule that gives it for any number of ranks.
#pragma once

#include "scale/peer_lists.h"
#include "scale/recording.h"

namespace ti::scale {

// Whom each rank addresses from one end of a site.
struct EndPeers {
  struct OfRank {
    Rank rank = 0;
    std::vector<Rank> peers;    // Each once, in the order of their first call.
    std::vector<size_t> calls;  // To each.
  };
  std::vector<OfRank> ranks;  // Those with any.
  bool is_cyclic = true;      // Each goes round and round its peers, one in a call.
  bool is_wildcard = false;   // Then the order is chance.

  bool follows(const PeerList& list, const Grid& grid) const;
  // Whether ranks have their peers in the same few directions, and call them as often.
  bool is_stencil(const Grid& grid) const;
  // How many ranks use each offset.
  std::map<Coordinates, Rank> offsets(const Grid& grid, Axes periodic) const;
};

// By EndId.
std::vector<EndPeers> peers_of(const Recording& recording, SiteId sites);

// The longest step along any axis.
Rank reach_of(const std::map<Coordinates, Rank>& offsets);

// Some extents are fixed, and the others as even as they can be.
struct GridRule {
  int dimensions = 1;
  Coordinates fixed{};         // 0 for an axis that grows.
  std::vector<int> free_axes;  // That with the largest extent first.

  std::optional<Grid> grid_for(Rank ranks) const;
};

struct Layout {
  GridRule rule;
  std::vector<Grid> grids;  // By recording. The rule may miss some.
};

// The largest recording comes last.
Layout find_layout(std::span<const Recording* const> recordings,
                   std::span<const std::vector<EndPeers>> peers);

}  // namespace ti::scale
