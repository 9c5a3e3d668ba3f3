#include "analysis/report/places.h"

namespace ti::report {

std::string Place::location() const {
  std::string name = file.substr(file.find_last_of('/') + 1);
  return line == 0 ? name : name + ":" + std::to_string(line);
}

std::string Place::describe() const { return file.empty() ? call : call + " at " + location(); }

std::string Place::brief() const {
  return line == 0 && !function.empty() ? call + " in " + function : describe();
}

PlaceId Places::look_up(const Site* site, std::string_view call) {
  static const Site unknown;
  if (site == nullptr) site = &unknown;
  auto [entry, is_new] = by_line_.try_emplace({site->line, site->file, call}, places_.size());
  if (is_new) places_.push_back({std::string(call), site->file, site->line, site->function});
  return entry->second;
}

}  // namespace ti::report
