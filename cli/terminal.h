#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace ti::cli {

enum class Style { bold, error, warning, note };

// `text` in colour if `stream` is a terminal and NO_COLOR is not set.
std::string styled(std::FILE* stream, Style style, std::string_view text);

// `text` with control characters spelled out, so that names from a trace cannot drive the terminal.
std::string printable(std::string_view text);

// To standard error.
void print_warnings(const std::vector<std::string>& warnings);
void print_error(std::string_view message);

}  // namespace ti::cli
