#include "cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

namespace ti::cli {
namespace {

bool wants_colour(std::FILE* stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

std::string styled(std::FILE* stream, Style style, std::string_view text) {
  constexpr const char* codes[] = {"1", "1;31", "1;35", "1;36"};
  if (!wants_colour(stream)) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", codes[static_cast<int>(style)], text);
}

std::string printable(std::string_view text) {
  std::string result;
  for (unsigned char c : text) {
    if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f)
      result += fmt::format("\\x{:02x}", c);
    else
      result += static_cast<char>(c);
  }
  return result;
}

void print_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    fmt::print(stderr, "ti: {} {}\n", styled(stderr, Style::warning, "warning:"), printable(warning));
}

void print_error(std::string_view message) {
  fmt::print(stderr, "ti: {} {}\n", styled(stderr, Style::error, "error:"), printable(message));
}

}  // namespace ti::cli
