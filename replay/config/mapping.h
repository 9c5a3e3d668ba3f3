// The placement that keeps the most traffic within hosts.
#pragma once

#include <vector>

#include "platform/platform.h"
#include "trace/trace.h"

namespace ti {

// Each host gets as many ranks as it has in `blocks`, which is also the answer if nothing better is found.
// Hosts that talk much get neighbouring numbers. It reads the whole trace.
std::vector<HostId> place_by_traffic(const Trace& trace, const std::vector<HostId>& blocks);

}  // namespace ti
