#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace ti::engine {

// A vector of plain items. While they are few they stay in the record that holds it, and so come into the
// cache with that record.
template <class Item, uint32_t inline_capacity>
class SmallVector {
 public:
  SmallVector() = default;
  SmallVector(SmallVector&& other) noexcept { *this = std::move(other); }
  SmallVector& operator=(SmallVector&& other) noexcept {
    release();
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, inline_capacity);
    items_ = std::exchange(other.items_, other.here_);
    if (items_ == other.here_) items_ = std::copy_n(other.here_, size_, here_) - size_;
    return *this;
  }
  ~SmallVector() { release(); }

  uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Item* begin() const { return items_; }
  const Item* end() const { return items_ + size_; }
  Item* begin() { return items_; }
  Item* end() { return items_ + size_; }
  Item& operator[](size_t index) { return items_[index]; }
  const Item& operator[](size_t index) const { return items_[index]; }

  Item& append() {
    if (size_ == capacity_) grow();
    return items_[size_++];
  }
  void push_back(Item item) { append() = item; }
  Item pop_back() { return items_[--size_]; }
  void clear() { size_ = 0; }

 private:
  void release() {
    if (items_ != here_) delete[] items_;
  }

  [[gnu::noinline]] void grow() {
    capacity_ = capacity_ * 2;
    auto* larger = new Item[capacity_];
    std::copy(begin(), end(), larger);
    release();
    items_ = larger;
  }

  Item* items_ = here_;
  uint32_t size_ = 0;
  uint32_t capacity_ = inline_capacity;
  Item here_[inline_capacity];
};

}  // namespace ti::engine
