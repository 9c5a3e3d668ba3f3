// Who talks to whom in a series of recordings, as rules that hold on any grid.
//
// The largest recording is the *base*. Each rank of a scaled trace copies a *donor* there, which is of its
// class: as far from the grid's edges, and the root if it is. The smaller recordings test the rules.
#pragma once

#include "scale/laws/law.h"
#include "scale/layout.h"

namespace ti::scale {

struct EndRule {
  enum class Peers : uint8_t {
    unchanged,  // There are none, or it is a root that keeps its position.
    offsets,    // The donor's, on the grid.
    list,
    irregular,
  };
  Peers peers = Peers::unchanged;
  PeerList list;
  EndId exchange = 0;  // The same for all ends that messages or collectives link.
};

// What tells classes apart.
struct ClassRule {
  Coordinates depth{};  // How far from each edge a rank is still special.
  Rank modulus = 1;     // 2 if even and odd ranks differ.
};

// The communicators that one call makes, such as all rows.
struct Family {
  Axes axes = 0;
  int number = 0;  // Among those along the same axes. The world has 0.
  auto operator<=>(const Family&) const = default;
};

class Structure {
 public:
  // The largest comes last.
  Structure(std::vector<const Recording*> series, const Sites& all_sites);

  const Recording& base() const { return *recordings.back(); }
  const Grid& base_grid() const { return layout.grids.back(); }
  // With `by_length`, a list of one peer also differs from a longer one.
  uint64_t class_of(const ClassRule& rule, const Grid& grid, Rank rank, bool by_length = false) const;
  Rank turns_of(SiteId site, const Grid& grid, Rank rank) const {
    return growth[site] ? growth[site]->length(grid, rank) : 1;
  }
  // "peers on a periodic 4x4 grid; a tree"
  std::string describe() const;

  std::vector<const Recording*> recordings;
  const Sites& sites;
  Layout layout;
  std::vector<Setting> settings;  // By recording.

  Axes periodic = 0;
  Axes stencil_axes = 0;  // Those that offsets go along.
  std::vector<EndRule> ends;
  std::vector<std::vector<Coordinates>> offsets;  // By the base's rank and leg.
  std::vector<PeerList> lists;                    // Each that is in use, once.
  std::vector<std::optional<PeerList>> growth;    // By site: the list whose length its loop has.

  ClassRule edges;                     // The coarsest that could hold.
  std::vector<ClassRule> class_rules;  // Those that do, the coarsest first; or else `edges`.

  std::vector<Family> families;          // The first is that of each rank alone.
  std::vector<uint32_t> family_of_form;  // Of the base. The first for one that follows no rule.

  void set_growth(SiteId site, const PeerList& list);

 private:
  void find_end_rules(std::span<const std::vector<EndPeers>> peers);
  void find_periods(std::span<const std::vector<EndPeers>> peers);
  void find_offsets();
  void find_families();
  void link_exchanges();
  void find_class_rules();
  uint64_t signature_of(Rank rank) const;

  std::vector<bool> is_strange_form_;
};

}  // namespace ti::scale
