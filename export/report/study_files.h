// Sweeps and comparisons, for other tools.
#pragma once

#include <string>
#include <vector>

#include "analysis/report/comparison.h"
#include "analysis/report/sweep.h"
#include "support/output.h"

namespace ti {

inline constexpr OutputKind sweep_table_kind{"a sweep's table", "",
                                             ",simulated_time,compute,transfer,waiting\n"};

std::string sweep_as_csv(const report::Sweep& sweep);
std::string sweep_as_json(const report::Sweep& sweep, const std::vector<std::string>& warnings);

std::string comparison_as_json(const report::Comparison& comparison,
                               const std::vector<std::string>& warnings);

}  // namespace ti
