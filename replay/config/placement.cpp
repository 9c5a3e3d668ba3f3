#include "replay/config/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "support/error.h"
#include "support/nearest.h"
#include "support/random.h"
#include "support/text.h"

namespace ti {
namespace {

std::vector<HostId> repeated(std::vector<HostId> slots, Rank ranks) {
  size_t period = slots.size();
  slots.resize(ranks);
  for (size_t rank = period; rank < slots.size(); ++rank) slots[rank] = slots[rank - period];
  return slots;
}

HostId find_host(const Platform& platform, const HostfileEntry& entry, const std::string& path) {
  if (std::optional<HostId> host = platform.find_host(entry.name)) return *host;
  std::vector<std::string> names;
  for (HostId host = 0; host < std::min<size_t>(platform.hosts().size(), 10000); ++host)
    names.push_back(platform.host_name(host));
  throw InputError(
      path, entry.line,
      fmt::format("the platform has no host '{}'{}", entry.name, did_you_mean(entry.name, names)));
}

}  // namespace

std::vector<HostId> deal_in_turn(const std::vector<HostId>& blocks) {
  std::vector<std::pair<int32_t, HostId>> slots;
  std::vector<int32_t> taken(ranks_on_each_host(blocks).size());
  for (HostId host : blocks) slots.emplace_back(taken[host]++, host);
  std::ranges::sort(slots);
  std::vector<HostId> dealt;
  for (auto [slot, host] : slots) dealt.push_back(host);
  return dealt;
}

std::vector<HostId> shuffled(std::vector<HostId> blocks) {
  for (size_t left = blocks.size(); left > 1; --left)
    std::swap(blocks[left - 1], blocks[random_bits(0, left) % left]);
  return blocks;
}

std::vector<HostId> place_in_blocks(Rank ranks, HostId hosts, int32_t ranks_per_host) {
  std::vector<HostId> host_of_rank(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) host_of_rank[rank] = rank / ranks_per_host % hosts;
  return host_of_rank;
}

std::vector<HostId> place_by_name(Rank ranks, const Platform& platform) {
  // Only the first `ranks` names are kept, however many hosts there are.
  std::vector<std::pair<std::string, HostId>> first;
  for (HostId host = 0; host < platform.hosts().size(); ++host) {
    first.emplace_back(platform.host_name(host), host);
    if (first.size() <= 2 * static_cast<size_t>(ranks)) continue;
    std::ranges::nth_element(first, first.begin() + ranks);
    first.resize(ranks);
  }
  std::ranges::sort(first);
  std::vector<HostId> slots;
  for (const auto& [name, host] : first) slots.push_back(host);
  return repeated(std::move(slots), ranks);
}

std::vector<HostId> place_by_hostfile(Rank ranks, const std::string& path, const Platform* platform) {
  std::vector<HostId> slots;
  std::unordered_map<std::string, HostId> numbers;
  for (const HostfileEntry& entry : load_hostfile(path, std::max(ranks, 1))) {
    HostId host = platform != nullptr ? find_host(*platform, entry, path)
                                      : numbers.emplace(entry.name, numbers.size()).first->second;
    slots.resize(std::min<size_t>(slots.size() + entry.slots, ranks), host);
  }
  std::vector<HostId> own_numbers(numbers.size());
  HostId known = 0;
  for (; known < numbers.size(); ++known) {
    auto named = numbers.find(fmt::format("node-{}", known));
    if (named == numbers.end()) break;
    own_numbers[named->second] = known;
  }
  if (platform == nullptr && known == numbers.size())
    for (HostId& host : slots) host = own_numbers[host];
  return repeated(std::move(slots), ranks);
}

std::string hostfile_text(const std::vector<HostId>& host_of_rank, const Platform& platform) {
  std::string text = hostfile_heading;
  for (HostId host : host_of_rank) text += platform.host_name(host) + "\n";
  return text;
}

std::vector<int32_t> ranks_on_each_host(const std::vector<HostId>& host_of_rank) {
  std::vector<int32_t> counts(host_of_rank.empty() ? 0 : std::ranges::max(host_of_rank) + 1);
  for (HostId host : host_of_rank) ++counts[host];
  return counts;
}

Occupancy occupancy(const std::vector<HostId>& host_of_rank) {
  Occupancy result;
  for (int32_t ranks : ranks_on_each_host(host_of_rank)) {
    if (ranks == 0) continue;
    result.fewest = result.hosts++ == 0 ? ranks : std::min(result.fewest, ranks);
    result.most = std::max(result.most, ranks);
  }
  return result;
}

void warn_of_shared_cores(const std::vector<HostId>& host_of_rank, const Platform& platform,
                          Warnings& warnings) {
  std::vector<int32_t> counts = ranks_on_each_host(host_of_rank);
  for (HostId host = 0; host < counts.size(); ++host) {
    int32_t cores = platform.hosts()[host].cores;
    if (counts[host] <= cores) continue;
    return warnings.add(
        fmt::format("ranks share cores: {} ranks run on {} of the platform's {} hosts, and "
                    "'{}' has {} ranks for {}",
                    host_of_rank.size(), occupancy(host_of_rank).hosts, platform.hosts().size(),
                    platform.host_name(host), counts[host], counted(cores, "core")));
  }
}

}  // namespace ti
