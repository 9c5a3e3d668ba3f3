#include "analysis/report/places.h"

namespace ti::report {

PlaceId Places::look_up(const Site* site, std::string_view call) {
  static const Site unknown;
  if (site == nullptr) site = &unknown;
  auto [known, is_new_site] = by_site_.try_emplace({site, call});
  if (!is_new_site) return known->second;
  auto [entry, is_new] = by_line_.try_emplace({site->line, site->file, call, site->callers}, places_.size());
  if (is_new) places_.push_back({std::string(call), site->file, site->line, site->function, site->callers});
  return known->second = entry->second;
}

}  // namespace ti::report
