#pragma once

#include "analysis/report/report.h"
#include "export/json.h"

namespace ti {

// What the page's timeline_data.js reads. The report must have views.
Json timeline_json(const report::Report& report);

}  // namespace ti
