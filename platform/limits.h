// Bounds on a platform, far above any real one. A file that exceeds one is refused before memory is spent.
#pragma once

#include <cstdint>

namespace ti {

inline constexpr uint64_t max_hosts = 1 << 24;
inline constexpr uint64_t max_links = 1 << 26;
inline constexpr uint64_t max_platform_bytes = 256 << 20;  // Of an XML file or a hostfile.
inline constexpr uint64_t max_name_length = 1024;
inline constexpr uint64_t max_hostfile_line = 64 << 10;
inline constexpr int max_zone_depth = 64;

}  // namespace ti
