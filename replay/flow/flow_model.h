#pragma once

#include "replay/engine/job.h"
#include "replay/engine/tally.h"

namespace ti::flow {

// Events in time order, with links and cores shared among those that use them.
engine::Tally run(const engine::Job& job);

}  // namespace ti::flow
