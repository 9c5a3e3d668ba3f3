#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ti {

// The candidate that is the fewest edits from `word`; empty if there are no candidates.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

// "; did you mean 'X'?" to end an error message with.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace ti
