// The names of hosts. A cluster's are kept as ranges of numbers, so a million cost no more than one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/platform.h"

namespace ti {

// Numbers as a cluster's `radical` lists them: "0-3,8".
struct Radical {
  struct Range {
    uint64_t first = 0;
    uint64_t count = 0;
  };
  std::vector<Range> ranges;

  uint64_t size() const;
  void truncate(uint64_t size);
};

// Throws InputError.
Radical parse_radical(std::string_view text);

// Hosts are numbered in the order that they are added. Adding a name twice throws InputError.
class HostNames {
 public:
  void add(const std::string& name);
  void add(const std::string& prefix, const Radical& numbers, const std::string& suffix);

  std::string name(HostId host) const;
  std::optional<HostId> find(std::string_view name) const;

 private:
  // Consecutive hosts with consecutive numbers; or, with no suffix, one host named `prefix`.
  struct Run {
    HostId first_host = 0;
    Radical::Range numbers;
    const std::string* prefix = nullptr;
    const std::string* suffix = nullptr;
  };
  using Family = std::map<uint64_t, uint32_t>;  // Runs, by their first number.

  std::optional<HostId> find_number(const Family& family, uint64_t number) const;
  void refuse_known(const std::string& name) const;
  void refuse_overlap(const Family& family, const Run& run) const;

  HostId size_ = 0;
  std::vector<Run> runs_;
  std::map<std::string, HostId, std::less<>> singles_;
  std::map<std::string, std::map<std::string, Family, std::less<>>, std::less<>> families_;
};

}  // namespace ti
