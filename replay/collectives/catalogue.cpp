#include "replay/collectives/catalogue.h"

#include <fmt/core.h>

#include "replay/collectives/algorithms.h"
#include "support/error.h"
#include "support/nearest.h"
#include "support/text.h"

namespace ti::collectives {
namespace {

using enum Collective;

constexpr CatalogueEntry entries[] = {
    {barrier, "barrier:linear", barrier_linear},
    {bcast, "bcast:binomial", bcast_binomial},
};

}  // namespace

std::span<const CatalogueEntry> catalogue() { return entries; }

const CatalogueEntry& find_algorithm(std::string_view name) {
  std::string wanted = lower_case(name);
  std::string collective = wanted.substr(0, wanted.find(':')) + ":";
  std::vector<std::string> names;
  std::string siblings;
  for (const CatalogueEntry& entry : entries) {
    if (entry.name == wanted) return entry;
    names.emplace_back(entry.name);
    if (entry.name.starts_with(collective)) siblings += (siblings.empty() ? "" : ", ") + names.back();
  }
  throw InputError(fmt::format("--algorithm: unknown algorithm '{}'{}", name,
                               siblings.empty() ? did_you_mean(wanted, names) : "; there are " + siblings));
}

}  // namespace ti::collectives
