// Scenario options that are given several values: "1us,5us", "1us..64us", "1us..1ms:4", or the option again.
#pragma once

#include "analysis/report/sweep.h"
#include "cli/command.h"

namespace ti::cli {

// A sweep over every combination. With no such option it has no axis, and one point. Throws InputError.
report::Sweep read_variations(const Arguments& arguments);

// A whole number, or those of a range. Throws InputError.
std::vector<double> expand_whole_numbers(std::string_view text, double (*parse)(std::string_view));

}  // namespace ti::cli
