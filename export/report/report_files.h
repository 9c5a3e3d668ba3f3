// A report as JSON, and as a page.
#pragma once

#include <string>
#include <vector>

#include "analysis/report/report.h"
#include "support/output.h"

namespace ti {

struct ReportDocument {
  const report::Report& report;
  std::string title;  // The trace's name.
  std::vector<std::string> warnings;
};

inline constexpr OutputKind report_page_kind{"a report", "<!DOCTYPE html>", "<title>ti report</title>"};

std::string report_as_json(const ReportDocument& document);
// One HTML file that needs no other. The report must have views.
std::string report_as_page(const ReportDocument& document);

}  // namespace ti
