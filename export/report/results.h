// The results of `ti replay` and `ti stats`, as JSON.
#pragma once

#include <string>

#include "analysis/stats.h"
#include "export/json.h"
#include "replay/replay.h"

namespace ti {

Json split_json(const TimeSplit& split);
// The keys that a replay and a report share.
Json prediction_json(const Prediction& prediction, const Scenario& scenario);

std::string prediction_as_json(const Prediction& prediction, const Scenario& scenario, const TraceInfo& trace,
                               const Warnings& warnings);
std::string stats_as_json(const Stats& stats, const TraceInfo& info, const Warnings& warnings);

}  // namespace ti
