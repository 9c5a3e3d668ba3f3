#pragma once

#include "replay/engine/job.h"
#include "replay/engine/tally.h"
#include "replay/loggp/exchange.h"

namespace ti::loggp {

// The scenario as this model replays it. Every profile has a handshake, and a flag for L, o or G replaces the
// tables that stand for it.
Scenario adapt(Scenario scenario);

// Replays part number `part` of `parts` equal blocks of ranks. `exchange` is null if there is only one.
// Every part returns when all are done, also after an error, which is then in its tally.
engine::Tally run(const engine::Job& job, int part, int parts, Exchange* exchange);

}  // namespace ti::loggp
