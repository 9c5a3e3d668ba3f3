// The verdict on a replay in which ranks are stuck, or disagree about a collective.
#pragma once

#include "replay/engine/tally.h"

namespace ti::engine {

// Throws ProgramFault if the program is to blame. Ranks that wait only because the trace was cut off are a
// warning.
void refuse_faults(const Tally& tally, const Trace& trace, Warnings& warnings);

}  // namespace ti::engine
