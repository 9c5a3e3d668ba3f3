// Sweeps and comparisons, for other tools.
#pragma once

#include <string>
#include <vector>

#include "analysis/report/comparison.h"
#include "analysis/report/sweep.h"

namespace ti {

std::string sweep_as_csv(const report::Sweep& sweep);
std::string sweep_as_json(const report::Sweep& sweep, const std::vector<std::string>& warnings);
// In sweep_plot.cpp. The time over the first axis, with a line for each combination of the others.
std::string sweep_as_svg(const report::Sweep& sweep, const std::string& title);

std::string comparison_as_json(const report::Comparison& comparison,
                               const std::vector<std::string>& warnings);

}  // namespace ti
