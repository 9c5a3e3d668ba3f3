#include "platform/hostfile.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "platform/limits.h"
#include "support/error.h"
#include "support/text.h"
#include "support/text_file.h"

namespace ti {
namespace {

uint32_t parse_slots(std::string_view text) {
  uint32_t slots = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), slots);
  if (error != std::errc() || end != text.end() || slots == 0)
    throw InputError(fmt::format("'{}' is not a number of ranks", text));
  return slots;
}

HostfileEntry parse_entry(std::string_view line) {
  if (line.size() > max_name_length)
    throw InputError(
        fmt::format("the line is longer than {} characters, which is the limit", max_name_length));
  size_t end = line.find_first_of(": \t");
  HostfileEntry entry{std::string(line.substr(0, end))};
  if (entry.name.empty()) throw InputError("the host's name is missing");
  std::string_view rest = trimmed(line.substr(entry.name.size()));
  if (rest.starts_with(':')) {
    entry.slots = parse_slots(trimmed(rest.substr(1)));
    return entry;
  }
  while (!rest.empty()) {
    std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    if (word.starts_with("slots="))
      entry.slots = parse_slots(word.substr(word.find('=') + 1));
    else if (!word.starts_with("max_slots=") && !word.starts_with("max-slots="))
      throw InputError(fmt::format("unexpected '{}'; a line is NAME, NAME:N or NAME slots=N", word));
    rest = trimmed(rest.substr(word.size()));
  }
  return entry;
}

}  // namespace

std::vector<HostfileEntry> parse_hostfile(std::string_view text, const std::string& file, uint32_t ranks) {
  std::vector<HostfileEntry> entries;
  uint64_t slots = 0;
  for (uint64_t number = 1; !text.empty() && slots < ranks; ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    line = trimmed(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    try {
      entries.push_back(parse_entry(line));
    } catch (const InputError& error) {
      throw InputError(file, number, error.what());
    }
    entries.back().line = number;
    slots += entries.back().slots;
  }
  if (entries.empty()) throw InputError(file, 0, "the hostfile names no host");
  return entries;
}

std::vector<HostfileEntry> load_hostfile(const std::string& path, uint32_t ranks) {
  return parse_hostfile(read_text_file(path, max_platform_bytes), path, ranks);
}

}  // namespace ti
