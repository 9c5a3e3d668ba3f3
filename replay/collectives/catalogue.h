// The algorithms that a user can ask for by name.
#pragma once

#include <span>
#include <string_view>

#include "replay/collectives/call.h"

namespace ti::collectives {

struct CatalogueEntry {
  Collective collective;
  std::string_view name;  // "allreduce:ring"
  Algorithm algorithm;
};

std::span<const CatalogueEntry> catalogue();
// Throws InputError, with the names that there are.
const CatalogueEntry& find_algorithm(std::string_view name);

}  // namespace ti::collectives
