#pragma once

#include "analysis/report/report.h"

namespace ti::cli {

// The predicted time and the findings.
void print_summary(const report::Report& report);
// All the rest, with `rows` rows in each table at most.
void print_details(const report::Report& report, size_t rows);

}  // namespace ti::cli
