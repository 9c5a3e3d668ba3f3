#include "platform/hostfile.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "platform/limits.h"
#include "platform/names.h"
#include "support/error.h"
#include "support/text.h"
#include "support/text_file.h"

namespace ti {
namespace {

constexpr int most_brackets = 8;
constexpr char line_forms[] =
    "a line is NAME, NAME:N or NAME slots=N, and NAME may be a list such as n[01-16]";

uint32_t parse_slots(std::string_view text) {
  uint32_t slots = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), slots);
  if (error != std::errc() || end != text.end() || slots == 0)
    throw InputError(fmt::format("'{}' is not a number of ranks", text));
  return slots;
}

// Web pages and word processors leave these where a space was meant, or nothing.
std::string with_plain_spaces(std::string_view text) {
  std::string plain(text);
  for (std::string_view space :
       {"\t", "\u00a0", "\u2002", "\u2003", "\u2007", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"})
    for (size_t at = 0; (at = plain.find(space, at)) != plain.npos;) plain.replace(at, space.size(), " ");
  return plain;
}

// The parts between the commas that are outside brackets.
std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  for (size_t at = 0; (at = list.find_first_of(",[", at)) != list.npos;) {
    if (list[at] == '[') {
      at = list.find(']', at);
      continue;
    }
    items.push_back(trimmed(list.substr(0, at)));
    list.remove_prefix(std::exchange(at, 0) + 1);
  }
  if (!trimmed(list).empty()) items.push_back(trimmed(list));
  return items;
}

// Slurm's notation: n[08-10,12] is n08, n09, n10 and n12. Gives no more than the first `most` names, and one
// at least.
void expand(const std::string& start, std::string_view rest, size_t most, std::vector<std::string>& names) {
  size_t open = rest.find('[');
  std::string_view text = rest.substr(0, open);
  if (size_t odd = text.find_first_of(" ]{}()*;=|\"'"); odd != text.npos)
    throw InputError(fmt::format("unexpected '{}'; {}", trimmed(rest.substr(odd)), line_forms));
  if (open == rest.npos) return names.push_back(start + std::string(text));
  size_t close = rest.find(']', open);
  if (close == rest.npos) throw InputError("a '[' has no ']'");
  for (std::string_view part : split(rest.substr(open + 1, close - open - 1), ',')) {
    Radical::Range range = parse_radical(part).ranges[0];
    size_t width = split(part, '-')[0].size();
    for (uint64_t i = 0; i < range.count && (names.empty() || names.size() < most); ++i)
      expand(fmt::format("{}{}{:0{}}", start, text, range.first + i, width), rest.substr(close + 1), most,
             names);
  }
}

// Takes Open MPI's words off the end of `line`.
std::optional<uint32_t> take_slots(std::string_view& line) {
  std::optional<uint32_t> slots;
  for (size_t space = 0; (space = line.rfind(' ')) != line.npos; line = trimmed(line.substr(0, space))) {
    std::string_view word = line.substr(space + 1);
    if (word.starts_with("slots="))
      slots = parse_slots(word.substr(word.find('=') + 1));
    else if (!word.starts_with("max_slots=") && !word.starts_with("max-slots="))
      break;
  }
  return slots;
}

// Stops expanding lists at `most` entries, but checks every item.
std::vector<HostfileEntry> parse_line(std::string_view line, size_t most) {
  std::optional<uint32_t> slots = take_slots(line);
  std::vector<std::string_view> items = split_list(line);
  std::vector<HostfileEntry> entries;
  auto has_count = [](std::string_view item) { return item.find(':') != item.npos; };
  for (std::string_view item : items) {
    if (has_count(item) != has_count(items[0]) || (has_count(item) && slots))
      throw InputError(
          "it is not clear which hosts the number of ranks is for; give each its own, as in a:4,b:4");
    std::string_view pattern = trimmed(item.substr(0, item.find(':')));
    if (pattern.empty()) throw InputError("the host's name is missing");
    if (items.size() > 1 && pattern.find_first_not_of("0123456789") == pattern.npos)
      throw InputError(fmt::format("'{}' could be a host or a number of ranks; {}", pattern, line_forms));
    if (pattern.size() > max_name_length && pattern.find('[') == pattern.npos)
      throw InputError(
          fmt::format("a name is longer than {} characters, which is the limit", max_name_length));
    if (std::ranges::count(pattern, '[') > most_brackets)
      throw InputError(fmt::format("a name has more than {} lists in it, which is the limit", most_brackets));
    uint32_t each =
        has_count(item) ? parse_slots(trimmed(item.substr(item.find(':') + 1))) : slots.value_or(1);
    std::vector<std::string> names;
    expand("", pattern, most - std::min(most, entries.size()), names);
    for (std::string& name : names) entries.push_back({std::move(name), each});
  }
  return entries;
}

}  // namespace

std::vector<HostfileEntry> parse_hostfile(std::string_view text, const std::string& file, uint32_t ranks) {
  std::vector<HostfileEntry> entries;
  uint64_t slots = 0;
  for (uint64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    try {
      line = line.substr(0, line.find('#'));
      if (line.size() > max_hostfile_line)
        throw InputError(
            fmt::format("the line is longer than {} characters, which is the limit", max_hostfile_line));
      for (HostfileEntry& entry :
           parse_line(trimmed(with_plain_spaces(line)), ranks - std::min<uint64_t>(slots, ranks))) {
        if (slots >= ranks) break;
        slots += entry.slots;
        entries.emplace_back(std::move(entry)).line = number;
      }
    } catch (const InputError& error) {
      throw InputError(file, number, error.what());
    }
  }
  if (entries.empty()) throw InputError(file, 0, "the hostfile names no host");
  return entries;
}

std::vector<HostfileEntry> load_hostfile(const std::string& path, uint32_t ranks) {
  return parse_hostfile(read_text_file(path, max_platform_bytes), path, ranks);
}

}  // namespace ti
