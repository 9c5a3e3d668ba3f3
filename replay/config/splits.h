// From the parts of a message's time at some sizes to a protocol's tables.
#pragma once

#include <vector>

#include "platform/platform.h"
#include "replay/settings.h"

namespace ti::config {

// Of one message's time.
struct Split {
  double bytes = 0;
  double send = 0;
  double isend = 0;
  double recv = 0;
  double latency = 0;
  double wire = 0;
};

void shrink_overheads(Split& split, double available);

// `splits` are by rising size. Above the limit, overheads no longer grow.
Protocol protocol_with_overheads(const std::vector<Split>& splits, int64_t eager_limit, int64_t envelope);
// The factors on `route` that give those latencies and times on the wire, in as few steps as a tolerance
// allows.
void add_factor_tables(Protocol& protocol, const std::vector<Split>& splits, const Link& route);

}  // namespace ti::config
