// Skips what repeats, by attempts. Each replays the trace with its long loops cut short, and counts only if
// every loop had settled into one pace. Otherwise the next one runs more of them, and the last runs them
// whole. That choice is made from all ranks' times, so it is the same however the ranks are split.
#pragma once

#include <functional>

#include "replay/engine/tally.h"
#include "replay/shortcuts/steps.h"

namespace ti::shortcuts {

using RunOnce = std::function<engine::Tally(const Trace&, const engine::Cuts&, Warnings&)>;

engine::Tally run_skipping_repeats(const Trace& trace, const Scenario& scenario, bool merges_exchanges,
                                   Warnings& warnings, const RunOnce& run_once);

// The attempt that holds with no shortcut but skipped steps. Null if none does, or for fewer actions.
std::unique_ptr<ShortenedTrace> find_steady_steps(const Trace& trace, const Scenario& scenario,
                                                  uint64_t least_actions, const RunOnce& run_once);

}  // namespace ti::shortcuts
