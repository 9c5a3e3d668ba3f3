#pragma once

#include <array>

#include "replay/settings.h"
#include "support/inline.h"

namespace ti::engine {

// Remembers what follows from a message's size, since programs send few sizes and the tables are searched.
template <class Value>
class SizeCache {
 public:
  template <class WorkOut>
  TI_INLINE const Value& find(const Protocol& protocol, int64_t bytes, WorkOut work_out) {
    // Sizes are often powers of two, which a prime modulus keeps apart.
    Entry& entry = entries_[static_cast<uint64_t>(bytes) % entries_.size()];
    if (entry.bytes != bytes || entry.protocol != &protocol) [[unlikely]]
      entry = {&protocol, bytes, work_out(protocol, bytes)};
    return entry.value;
  }

 private:
  struct Entry {
    const Protocol* protocol = nullptr;
    int64_t bytes = 0;
    Value value;
  };

  std::array<Entry, 101> entries_;
};

}  // namespace ti::engine
