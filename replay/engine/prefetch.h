// With many ranks, nearly every record that an event touches has left the cache, and each points to the next.
// But events come in batches, so the records of later ones can be fetched while this one is handled.
#pragma once

#include <cstddef>
#include <span>
#include <tuple>

#include "support/inline.h"

namespace ti::engine {

template <size_t bytes = 64>
TI_INLINE void prefetch(const void* address) {
  for (size_t offset = 0; offset < bytes; offset += 64)
    __builtin_prefetch(static_cast<const char*>(address) + offset);
}

// Calls each stage on every item, each a few items ahead of the next. All but the last only prefetch, and may
// read what the stage before has fetched.
template <class Item, class... Stages>
TI_INLINE void in_stages(std::span<const Item> items, Stages... stages) {
  constexpr size_t lead = 4;
  constexpr size_t last = sizeof...(stages) - 1;
  auto work = std::get<last>(std::tie(stages...));
  if (items.size() < lead) {
    for (const Item& item : items) work(item);
    return;
  }
  for (size_t front = 0; front < items.size() + last * lead; ++front) {
    // Each stage is `lead` items behind the one before. Until it has its first item, the index wraps round to
    // a number that is out of range.
    size_t index = front + lead;
    ((index -= lead, index < items.size() ? stages(items[index]) : void()), ...);
  }
}

}  // namespace ti::engine
