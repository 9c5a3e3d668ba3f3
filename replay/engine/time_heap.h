#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "replay/engine/small_vector.h"

namespace ti::engine {

inline constexpr double never = std::numeric_limits<double>::infinity();
inline constexpr uint32_t absent = std::numeric_limits<uint32_t>::max();

// A four-way min-heap of items by key. Each operation calls `placed(item, index)` for what it moves, so that
// the owner can later change or remove an item by its index.
template <class Item>
class TimeHeap {
 public:
  struct Entry {
    double key;
    Item item;
  };
  struct Untracked {
    void operator()(const Item& /*item*/, uint32_t /*index*/) const {}
  };

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  const Entry& top() const { return entries_[0]; }
  double earliest() const { return empty() ? never : top().key; }
  const auto& entries() const { return entries_; }
  // The children of the top, one of which is the next. The heap must not be empty.
  std::span<const Entry> runners_up() const { return {&entries_[1], std::min<size_t>(size() - 1, 4)}; }

  // Before a change or a removal at `index`.
  void prefetch(size_t index) const {
    for (size_t near : {index, (index - (index != 0)) / 4, index * 4 + 2})
      __builtin_prefetch(entries_.begin() + near);
  }

  template <class Placed = Untracked>
  void push(double key, Item item, Placed placed = {}) {
    entries_.append();
    sift_up(entries_.size() - 1, {key, item}, placed);
  }

  template <class Placed = Untracked>
  void change(size_t index, double key, Placed placed = {}) {
    put(index, {key, entries_[index].item}, placed);
  }

  void replace_top(double key, Item item) { sift_down(0, {key, item}, Untracked()); }

  template <class Placed = Untracked>
  void remove(size_t index, Placed placed = {}) {
    Entry last = entries_.pop_back();
    if (index < entries_.size()) put(index, last, placed);
  }

 private:
  template <class Placed>
  void put(size_t index, Entry entry, Placed placed) {
    if (index > 0 && entry.key < entries_[(index - 1) / 4].key)
      sift_up(index, entry, placed);
    else
      sift_down(index, entry, placed);
  }

  template <class Placed>
  void set(size_t index, const Entry& entry, Placed placed) {
    entries_[index] = entry;
    placed(entry.item, static_cast<uint32_t>(index));
  }

  template <class Placed>
  void sift_up(size_t index, Entry entry, Placed placed) {
    for (; index > 0 && entry.key < entries_[(index - 1) / 4].key; index = (index - 1) / 4)
      set(index, entries_[(index - 1) / 4], placed);
    set(index, entry, placed);
  }

  template <class Placed>
  void sift_down(size_t index, Entry entry, Placed placed) {
    const Entry* entries = entries_.begin();
    size_t size = entries_.size();
    for (size_t first = index * 4 + 1; first < size; first = index * 4 + 1) {
      size_t least = first;
      if (first + 3 < size) {
        // Which child is least cannot be predicted, so this has no branch.
        size_t left = first + static_cast<size_t>(entries[first + 1].key < entries[first].key);
        size_t right = first + 2 + static_cast<size_t>(entries[first + 3].key < entries[first + 2].key);
        least = left + (right - left) * static_cast<size_t>(entries[right].key < entries[left].key);
      } else {
        for (size_t child = first + 1; child < size; ++child)
          if (entries[child].key < entries[least].key) least = child;
      }
      if (!(entries[least].key < entry.key)) break;
      set(index, entries[least], placed);
      index = least;
    }
    set(index, entry, placed);
  }

  SmallVector<Entry, 7> entries_;
};

}  // namespace ti::engine
