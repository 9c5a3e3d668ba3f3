// A donor's calls in the order in which a rank of a larger run would make them.
#pragma once

#include "scale/structure.h"

namespace ti::scale {

struct Visit {
  uint32_t call = 0;  // The donor's.
  uint32_t turn = 0;  // Of its growing loop.
  int32_t request = no_request;
  uint32_t completed = 0;  // In Visits::completed, if it ends requests.
};

struct Visits {
  std::vector<Visit> order;
  std::vector<Lists> completed = {Lists()};  // Each list of requests once.
  std::vector<SiteId> unfitted;              // Sites whose loops could not be given their length.
};

// `turns` has the length of each site's growing loop for the new rank.
Visits visits_for(const Structure& structure, Rank donor, const std::vector<Rank>& turns);

}  // namespace ti::scale
