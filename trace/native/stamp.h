#pragma once

#include <sys/stat.h>

#include <cstdint>

namespace ti::native {

// A number that changes when a program is built again. Zero if `path` is no regular file.
inline uint64_t stamp_of(const char* path) {
  struct stat status{};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  uint64_t changed = static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
  return (changed * 31 + status.st_size) | 1;
}

}  // namespace ti::native
