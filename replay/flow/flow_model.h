#pragma once

#include "replay/engine/job.h"
#include "replay/engine/tally.h"

namespace ti::flow {

// Events in time order, with links and cores shared among those that use them.
engine::Tally run(const engine::Job& job);

// Whether the platform has nothing that treats one message of an Exchange otherwise than the next.
bool can_merge_exchanges(const Settings& settings, const node::Nodes& nodes);

}  // namespace ti::flow
