// The plots of `ti sweep`, `ti scale` and `ti calibrate`, as SVG.
#pragma once

#include <string>
#include <vector>

#include "analysis/calibration/comparison.h"
#include "analysis/report/sweep.h"
#include "analysis/scaling/study.h"
#include "support/output.h"

namespace ti {

inline constexpr OutputKind sweep_plot_kind{"a sweep's plot", "<svg ", "<title>Predicted time of "};
inline constexpr OutputKind scaling_plot_kind{"a scaling plot", "<svg ", "<title>Predicted scaling"};
inline constexpr OutputKind calibration_plot_kind{"a calibration's plot", "<svg ",
                                                  "<title>Time of a message"};

// The time over the first axis, with a line for each combination of the others.
std::string sweep_as_svg(const report::Sweep& sweep, const std::string& trace);
// The time with its range, beside the ideal and the compute.
std::string scaling_as_svg(const scaling::Study& study);
// A chart for each path.
std::string calibration_as_svg(const std::vector<calibration::Comparison>& comparisons);

}  // namespace ti
