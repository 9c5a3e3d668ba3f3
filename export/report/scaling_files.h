// A scaling study as a table, for other tools, and as a page.
#pragma once

#include <string>
#include <vector>

#include "analysis/scaling/study.h"
#include "support/output.h"

namespace ti {

inline constexpr OutputKind scaling_table_kind{"a scaling table", "ranks,simulated_time,low,high,"};
inline constexpr OutputKind scaling_page_kind{"a scaling page", "<!DOCTYPE html>", "<title>ti scale</title>"};

// For people. The first row is the heading.
std::vector<std::vector<std::string>> scaling_rows(const scaling::Study& study);
// "Strong scaling, against 8 ranks"
std::string scaling_heading(const scaling::Study& study);

std::string scaling_as_csv(const scaling::Study& study);
std::string scaling_as_json(const scaling::Study& study, const std::vector<std::string>& warnings);
// One HTML file that needs no other.
std::string scaling_as_page(const scaling::Study& study, const std::vector<std::string>& warnings);

}  // namespace ti
