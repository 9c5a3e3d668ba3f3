#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace ti {

// Collects warnings, one for each message however often it is met. Safe to share between threads.
class Warnings {
 public:
  // `where` is a file and line or a call site, or empty. Of several, the one with the lowest `order` is
  // kept, so that the text does not depend on which thread came first.
  void add(const std::string& message, const std::string& where = {}, uint64_t count = 1, uint64_t order = 0);

  // "where: message (12 times)", sorted by message.
  std::vector<std::string> lines() const;

  struct Entry {
    std::string where;
    uint64_t count = 0;
    uint64_t order = 0;
  };
  std::map<std::string, Entry> entries() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace ti
