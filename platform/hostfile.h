// Hostfiles: each line is "name", "name:4" or "name slots=4". A name may be one of Slurm's lists:
// "a,n[01-16]".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ti {

struct HostfileEntry {
  std::string name;
  uint32_t slots = 1;
  uint64_t line = 0;
};

// The entries that the first `ranks` ranks use; never none. Both throw InputError.
std::vector<HostfileEntry> parse_hostfile(std::string_view text, const std::string& file, uint32_t ranks);
std::vector<HostfileEntry> load_hostfile(const std::string& path, uint32_t ranks);

}  // namespace ti
