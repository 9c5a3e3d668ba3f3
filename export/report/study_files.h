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
inline constexpr OutputKind sweep_plot_kind{"a sweep's plot", "<svg ", "<title>Predicted time of "};

std::string sweep_as_csv(const report::Sweep& sweep);
std::string sweep_as_json(const report::Sweep& sweep, const std::vector<std::string>& warnings);
// In sweep_plot.cpp. The time over the first axis, with a line for each combination of the others.
std::string sweep_as_svg(const report::Sweep& sweep, const std::string& title);

std::string comparison_as_json(const report::Comparison& comparison,
                               const std::vector<std::string>& warnings);

}  // namespace ti
