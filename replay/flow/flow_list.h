#pragma once

#include <algorithm>
#include <cstdint>

namespace ti::flow {

using FlowId = uint32_t;

// The flows on one link. Mostly they are few, and then they stay in the link's own cache line.
class FlowList {
 public:
  FlowList() = default;
  FlowList(FlowList&& other) noexcept
      : size_(other.size_), capacity_(other.capacity_), storage_(other.storage_) {
    other.capacity_ = inline_capacity;
  }
  FlowList& operator=(FlowList&&) = delete;
  ~FlowList() {
    if (capacity_ > inline_capacity) delete[] storage_.elsewhere;
  }

  uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const FlowId* begin() const { return capacity_ > inline_capacity ? storage_.elsewhere : storage_.here; }
  const FlowId* end() const { return begin() + size_; }
  FlowId& operator[](uint32_t index) { return const_cast<FlowId*>(begin())[index]; }

  void push_back(FlowId flow) {
    if (size_ == capacity_) grow();
    (*this)[size_++] = flow;
  }
  FlowId pop_back() { return (*this)[--size_]; }

 private:
  static constexpr uint32_t inline_capacity = 6;

  [[gnu::noinline]] void grow() {
    auto* larger = new FlowId[size_t{capacity_} * 4];
    std::copy(begin(), end(), larger);
    if (capacity_ > inline_capacity) delete[] storage_.elsewhere;
    storage_.elsewhere = larger;
    capacity_ *= 4;
  }

  uint32_t size_ = 0;
  uint32_t capacity_ = inline_capacity;
  union {
    FlowId here[inline_capacity];
    FlowId* elsewhere;
  } storage_{};
};

}  // namespace ti::flow
