// Which host each rank runs on.
#pragma once

#include <string>
#include <vector>

#include "platform/hostfile.h"
#include "platform/platform.h"
#include "support/warnings.h"
#include "trace/definitions.h"

namespace ti {

// Each starts over when its hosts run out.
std::vector<HostId> place_in_blocks(Rank ranks, HostId hosts, int32_t ranks_per_host);
// One on each host, in the bytewise order of their names, as smpirun does.
std::vector<HostId> place_by_name(Rank ranks, const Platform& platform);
// With no platform, hosts are numbered as the file first names them. Throws InputError for an unknown host.
std::vector<HostId> place_by_hostfile(Rank ranks, const std::string& path, const Platform* platform);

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
