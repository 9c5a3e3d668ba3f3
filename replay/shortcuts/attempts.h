// Skips what repeats, by attempts. Each replays the trace with its long loops cut short, and counts only if
// every loop had settled into one pace. Otherwise the next one runs more of them, and the last runs them
// whole. That choice is made from all ranks' times, so it is the same however the ranks are split.
#pragma once

#include <functional>

#include "replay/engine/tally.h"
#include "replay/shortcuts/steps.h"

namespace ti::shortcuts {

using RunOnce = std::function<engine::Tally(const Trace&, const engine::Cuts&, Warnings&)>;

// Those of one attempt.
struct Shortcuts {
  std::unique_ptr<ShortenedTrace> shortened;  // Null unless steps are cut.
  engine::Cuts cuts;

  engine::Tally run(const Trace& whole, Warnings& warnings, const RunOnce& run_once) const;
};

// `taken` gets those of the attempt that holds.
engine::Tally run_with_shortcuts(const Trace& trace, const Scenario& scenario, const RepeatedSteps& steps,
                                 semantics::Merged merged, Warnings& warnings, const RunOnce& run_once,
                                 Shortcuts& taken);

RepeatedSteps steps_to_skip(const Trace& trace, const Scenario& scenario);

}  // namespace ti::shortcuts
