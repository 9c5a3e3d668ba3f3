#include "support/warnings.h"

#include <algorithm>

namespace ti {

void Warnings::add(const std::string& message, const Entry& met) {
  std::lock_guard lock(mutex_);
  auto [found, is_new] = entries_.try_emplace(message, met);
  if (is_new) return;
  Entry& entry = found->second;
  uint64_t count = entry.count + met.count;
  if (met.order < entry.order) entry = met;
  entry.count = count;
}

bool Warnings::has(Concern concern) const {
  std::lock_guard lock(mutex_);
  return std::ranges::any_of(entries_, [&](const auto& entry) { return entry.second.concern == concern; });
}

std::map<std::string, Warnings::Entry> Warnings::entries() const {
  std::lock_guard lock(mutex_);
  return entries_;
}

std::vector<std::string> Warnings::lines() const {
  std::vector<std::string> lines;
  for (const auto& [message, entry] : entries()) {
    std::string line = entry.where.empty() ? message : entry.where + ": " + message;
    if (entry.count > 1) line += " (" + std::to_string(entry.count) + " times)";
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace ti
