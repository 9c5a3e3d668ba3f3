// Which host each rank runs on.
#pragma once

#include <string>
#include <vector>

#include "platform/hostfile.h"
#include "platform/platform.h"
#include "support/warnings.h"
#include "trace/definitions.h"

namespace ti {

enum class Placement : uint8_t { block, round_robin, scattered, best };
inline constexpr const char* placement_names[] = {"block", "round-robin", "scattered", "best"};

// These two deal out again the slots that blocks have. The second always draws the same order.
std::vector<HostId> deal_in_turn(const std::vector<HostId>& blocks);
std::vector<HostId> shuffled(std::vector<HostId> blocks);

// Each starts over when its hosts run out.
std::vector<HostId> place_in_blocks(Rank ranks, HostId hosts, int32_t ranks_per_host);
// One on each host, in the bytewise order of their names, as smpirun does.
std::vector<HostId> place_by_name(Rank ranks, const Platform& platform);
// With no platform, hosts are numbered as the file first names them, unless it has just the built-in
// cluster's names. Throws InputError for an unknown host.
std::vector<HostId> place_by_hostfile(Rank ranks, const std::string& path, const Platform* platform);

// What place_by_hostfile() reads as the same placement.
std::string hostfile_text(const std::vector<HostId>& host_of_rank, const Platform& platform);
inline constexpr char hostfile_heading[] = "# The host of each rank, from ti replay\n";

// Up to the last host that has one.
std::vector<int32_t> ranks_on_each_host(const std::vector<HostId>& host_of_rank);

struct Occupancy {
  uint32_t hosts = 0;  // That have a rank.
  int32_t fewest = 0;  // Ranks on one of those.
  int32_t most = 0;
};
Occupancy occupancy(const std::vector<HostId>& host_of_rank);

void warn_of_shared_cores(const std::vector<HostId>& host_of_rank, const Platform& platform,
                          Warnings& warnings);

}  // namespace ti
