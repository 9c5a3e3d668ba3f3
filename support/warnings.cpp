#include "support/warnings.h"

namespace ti {

void Warnings::add(const std::string& message, const std::string& where, uint64_t count, uint64_t order) {
  std::lock_guard lock(mutex_);
  Entry& entry = entries_[message];
  if (entry.count == 0 || order < entry.order) {
    entry.where = where;
    entry.order = order;
  }
  entry.count += count;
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
