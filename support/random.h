// Random numbers that follow from their keys alone, so that no order of reading or of threads can change
// them.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace ti {

constexpr uint64_t random_bits(uint64_t key, uint64_t index) {
  uint64_t bits = (key + 1) * 0xd6e8feb86659fd93 + (index + 1) * 0x9e3779b97f4a7c15;
  for (uint64_t factor : {0xbf58476d1ce4e5b9, 0x94d049bb133111eb}) bits = (bits ^ (bits >> 30)) * factor;
  return bits ^ (bits >> 31);
}

}  // namespace ti
