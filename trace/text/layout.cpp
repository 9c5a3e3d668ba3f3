#include "trace/text/layout.h"

#include <fmt/core.h>

#include "support/error.h"
#include "support/text_file.h"
#include "trace/text/fields.h"

namespace ti::text {
namespace {

void refuse_binary(std::string_view text) {
  if (text.find('\0') != text.npos) throw SyntaxError(fmt::format("the line {}", has_zero_byte));
}

}  // namespace

bool next_line(FileWindow& window, std::string_view& line) {
  size_t searched = 0;
  size_t end = 0;
  while ((end = window.unread().find('\n', searched)) == std::string_view::npos) {
    refuse_binary(window.unread().substr(searched));
    searched = window.unread().size();
    if (searched >= max_line_bytes)
      throw SyntaxError(fmt::format("the line is above the limit of {} MiB", max_line_bytes >> 20));
    if (!window.refill()) break;
  }
  std::string_view whole = window.unread().substr(0, end == std::string_view::npos ? end : end + 1);
  refuse_binary(whole);
  window.consume(whole.size());
  line = trim(whole.substr(0, end));
  return !whole.empty();
}

bool RankLines::next(std::string_view& text) {
  try {
    for (++line; next_line(window, text); ++line) {
      if (text.empty() || text[0] == '#') continue;
      std::string_view first = take_word(text);
      prefixed = !is_digit(first[0]);
      if (mode == Mode::numbered) {
        line = to_unsigned(without_rank_prefix(first), "line number");
        return true;
      }
      Rank owner = to_rank(first);
      if (owner == rank) return true;
      if (mode == Mode::own)
        throw SyntaxError(
            fmt::format("the line is rank {}'s, but the file is rank {}'s; an index lists one file for each "
                        "rank, in order",
                        owner, rank));
    }
  } catch (const SyntaxError& error) {
    fail(error.what());
  }
  --line;
  return false;
}

std::string RankLines::where() const { return fmt::format("{}:{}", layout->file_of(rank), line); }

void RankLines::fail(const std::string& cause) const { throw InputError(layout->file_of(rank), line, cause); }

}  // namespace ti::text
