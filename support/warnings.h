#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace ti {

// What a warning is about, for code that acts on it. Packed traces store these numbers: add at the end.
enum class Concern : uint8_t {
  other,
  lost_detail,  // The trace's format lost a wait, a size or a match, and its reader had to guess.
  cut_off,      // A rank ends between MPI_Init and MPI_Finalize.
};

// Collects warnings, one for each message however often it is met. Safe to share between threads.
class Warnings {
 public:
  struct Entry {
    std::string where;  // A file and line or a call site, or empty.
    uint64_t count = 1;
    // Of several places, the one with the lowest is kept, so that the text does not depend on which thread
    // came first.
    uint64_t order = 0;
    Concern concern = Concern::other;
  };

  void add(const std::string& message, const Entry& met);
  void add(const std::string& message, const std::string& where = {}, uint64_t count = 1,
           uint64_t order = 0) {
    add(message, Entry{where, count, order});
  }

  bool has(Concern concern) const;
  // "where: message (12 times)", sorted by message.
  std::vector<std::string> lines() const;
  std::map<std::string, Entry> entries() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace ti
