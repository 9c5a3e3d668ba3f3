#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ti::cli {

// Prints rows in columns, the first as the heading. `alignment` has a "<" or a ">" for each column.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment,
                 std::string_view indent = {});

}  // namespace ti::cli
