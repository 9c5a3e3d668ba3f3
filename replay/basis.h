// How far to trust a prediction.
#pragma once

#include <string>
#include <vector>

#include "replay/replay.h"

namespace ti {

// What the prediction rests on, one short sentence each: the platform, the compute, and whatever was left
// out or could go another way.
std::vector<std::string> basis_of(const Prediction& prediction, const Scenario& scenario,
                                  const TraceInfo& trace);

}  // namespace ti
