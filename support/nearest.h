#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ti {

// "; did you mean 'X'?" to end an error message with. Empty unless a candidate is close to `word`.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace ti
