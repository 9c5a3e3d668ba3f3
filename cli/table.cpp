#include "cli/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/terminal.h"

namespace ti::cli {

void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment,
                 std::string_view indent) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows)
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], printable(row[i]).size());
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i)
      line += alignment[i] == '<' ? fmt::format("{:<{}}  ", printable(row[i]), widths[i])
                                  : fmt::format("{:>{}}  ", printable(row[i]), widths[i]);
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", &row == rows.data() ? styled(stdout, Style::note, line) : line);
  }
}

}  // namespace ti::cli
