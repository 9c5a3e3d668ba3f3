// The runtime lives in other people's programs, so it does without libstdc++. These containers hold plain
// data, and have no destructors: a program may call MPI from its own static destructors.
#pragma once

#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ti::runtime {

inline void* reallocate(void* memory, size_t bytes) {
  void* moved = std::realloc(memory, bytes);
  if (moved != nullptr) return moved;
  constexpr std::string_view message = "ticc: out of memory\n";
  [[maybe_unused]] ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  std::abort();
}

template <typename T>
T* create(const T& value = {}) {
  static_assert(std::is_trivially_copyable_v<T>);
  return static_cast<T*>(std::memcpy(reallocate(nullptr, sizeof(T)), &value, sizeof(T)));
}

constexpr uint64_t mix(uint64_t seed, uint64_t value) {
  uint64_t bits = (seed ^ 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9 + value;
  bits = (bits ^ (bits >> 31)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 29);
}

constexpr uint64_t mix(uint64_t seed, std::string_view text) {
  for (char c : text) seed = mix(seed, static_cast<uint64_t>(c));
  return seed;
}

// A term of a hash that is a sum, so that its terms can be worked out side by side. `position` is below 64.
inline uint64_t weighted(uint64_t value, size_t position) {
  static constexpr auto weights = [] {
    std::array<uint64_t, 64> all{};
    for (size_t i = 0; i < all.size(); ++i) all[i] = mix(i, i) | 1;
    return all;
  }();
  return value * weights[position];
}

// Handles are pointers in Open MPI and integers in MPICH.
template <typename Handle>
uint64_t bits_of(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>)
    return reinterpret_cast<uintptr_t>(handle);
  else
    return static_cast<uint32_t>(handle);
}

template <typename Handle>
Handle handle_from(uint64_t bits) {
  if constexpr (std::is_pointer_v<Handle>)
    return reinterpret_cast<Handle>(bits);
  else
    return static_cast<Handle>(bits);
}

// A copy shares the elements. One of the copies calls `release`.
template <typename T>
class Vector {
 public:
  void push_back(T value) {
    if (size_ == capacity_) [[unlikely]]
      reserve(2 * size_ + 8);
    data_[size_++] = value;
  }
  void append(std::span<const T> values) {
    for (T value : values) push_back(value);
  }
  T pop_back() { return data_[--size_]; }
  // New elements are not initialised.
  void resize(size_t size) {
    if (size > capacity_) reserve(size);
    size_ = size;
  }
  void clear() { size_ = 0; }
  void release() {
    std::free(data_);
    *this = {};
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) const { return data_[index]; }
  T* data() const { return data_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }

 private:
  void reserve(size_t capacity) {
    data_ = static_cast<T*>(reallocate(data_, capacity * sizeof(T)));
    capacity_ = capacity;
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// An uninitialised array for the length of a function; on the stack if it is short.
template <typename T>
class Scratch {
 public:
  explicit Scratch(size_t size)
      : data_(size <= local_size ? local_ : static_cast<T*>(reallocate(nullptr, size * sizeof(T)))) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != local_) std::free(data_);
  }

  T& operator[](size_t index) const { return data_[index]; }
  T* data() const { return data_; }

 private:
  static constexpr size_t local_size = 32;
  T* data_;
  T local_[local_size];
};

// Open addressing with linear probing. An absent key has the value zero, which cannot be stored.
template <typename Value>
class HashMap {
 public:
  Value find(uint64_t key) const { return size_ == 0 ? Value{} : cells_[position(key)].value; }

  void set(uint64_t key, Value value) {
    if (2 * size_ >= mask_) [[unlikely]]
      grow();
    Cell& cell = cells_[position(key)];
    size_ += cell.value == Value{} ? 1 : 0;
    cell = {key, value};
  }

  void erase(uint64_t key) {
    if (size_ == 0) return;
    size_t hole = position(key);
    if (cells_[hole].value == Value{}) return;
    --size_;
    // Later cells move up if the hole lies on the way from their home.
    for (size_t i = (hole + 1) & mask_; cells_[i].value != Value{}; i = (i + 1) & mask_) {
      if (((i - home(cells_[i].key)) & mask_) < ((i - hole) & mask_)) continue;
      cells_[hole] = cells_[i];
      hole = i;
    }
    cells_[hole] = {};
  }

  size_t size() const { return size_; }
  void release() {
    std::free(cells_);
    *this = {};
  }

 private:
  struct Cell {
    uint64_t key;
    Value value;
  };

  size_t home(uint64_t key) const { return ((key * 0x9e3779b97f4a7c15) >> 32) & mask_; }

  size_t position(uint64_t key) const {
    size_t i = home(key);
    while (cells_[i].value != Value{} && cells_[i].key != key) i = (i + 1) & mask_;
    return i;
  }

  [[gnu::noinline]] void grow() {
    std::span<Cell> old(cells_, cells_ != nullptr ? mask_ + 1 : 0);
    mask_ = mask_ == 0 ? 63 : 2 * mask_ + 1;
    size_t bytes = (mask_ + 1) * sizeof(Cell);
    cells_ = static_cast<Cell*>(std::memset(reallocate(nullptr, bytes), 0, bytes));
    for (const Cell& cell : old)
      if (cell.value != Value{}) cells_[position(cell.key)] = cell;
    std::free(old.data());
  }

  Cell* cells_ = nullptr;
  size_t mask_ = 0;
  size_t size_ = 0;
};

// Small numbers that are used again once they are given back.
class NumberPool {
 public:
  int32_t take() { return free_.empty() ? next_++ : free_.pop_back(); }
  void give_back(int32_t number) {
    if (number >= 0) free_.push_back(number);
  }

 private:
  Vector<int32_t> free_;
  int32_t next_ = 0;
};

}  // namespace ti::runtime
