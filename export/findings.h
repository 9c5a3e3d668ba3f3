// The findings of `ti check`, for people and for tools.
#pragma once

#include <string>
#include <vector>

#include "analysis/check/check.h"

namespace ti {

std::string findings_as_json(const std::vector<check::Finding>& findings,
                             const std::vector<std::string>& warnings);
// SARIF 2.1.0.
std::string findings_as_sarif(const std::vector<check::Finding>& findings, const std::string& tool_version);

}  // namespace ti
