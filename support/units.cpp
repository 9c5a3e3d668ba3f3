#include "support/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "support/error.h"
#include "support/text.h"

namespace ti {
namespace {

// In lower case, with spaces between them.
struct Spellings {
  std::string_view words;
  double scale;
};

constexpr Spellings multiples[] = {
    {"k kilo", 1e3},     {"m mega", 1e6},     {"g giga", 1e9},        {"t tera", 1e12},
    {"p peta", 1e15},    {"e exa", 1e18},     {"z zeta zetta", 1e21}, {"y yotta", 1e24},
    {"ki kibi", 0x1p10}, {"mi mebi", 0x1p20}, {"gi gibi", 0x1p30},    {"ti tebi", 0x1p40},
    {"pi", 0x1p50},      {"ei", 0x1p60},      {"zi", 0x1p70},         {"yi", 0x1p80}};
// Micro is a sign of its own, and a Greek letter.
constexpr Spellings fractions[] = {
    {"m milli", 1e-3}, {"u \u00b5 \u03bc micro", 1e-6}, {"n nano", 1e-9}, {"p pico", 1e-12}};
constexpr Spellings long_times[] = {{"m min mins minute minutes", 60},
                                    {"h hour hours", 3600},
                                    {"d day days", 86400},
                                    {"w week weeks", 604800}};

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) != 0;
}

// The scale of `unit`, if it is one of `bases` after one of `prefixes` or none.
std::optional<double> scale_of(std::string_view unit, std::span<const Spellings> prefixes,
                               std::string_view bases) {
  std::string lower = lower_case(unit);
  for (std::string_view base : split(bases, ' ')) {
    if (lower == base) return 1;
    if (!lower.ends_with(base)) continue;
    for (const Spellings& prefix : prefixes)
      if (is_among(lower.substr(0, lower.size() - base.size()), prefix.words)) return prefix.scale;
  }
  return std::nullopt;
}

std::optional<double> seconds_in(std::string_view unit) {
  for (const Spellings& time : long_times)
    if (is_among(unit, time.words)) return time.scale;
  return scale_of(unit, fractions, "s sec secs second seconds");
}

std::optional<double> bytes_in(std::string_view unit) { return scale_of(unit, multiples, "b byte bytes"); }

std::optional<double> flops_in(std::string_view unit) {
  return scale_of(unit, multiples, "f flop flops flop/s flops/s f/s flop/sec");
}

// Only letter case tells b from B, so "GBPS" and "gb/s", whose case says nothing, are not known. "gbps" is
// bits.
std::optional<double> bytes_a_second_in(std::string_view unit) {
  if (auto bits = scale_of(unit, multiples, "bit bits bit/s bits/s bitps bit/sec bits/sec")) return *bits / 8;
  if (auto bytes = scale_of(unit, multiples, "byte/s bytes/s byteps byte/sec bytes/sec")) return bytes;
  std::optional<double> scale = scale_of(unit, multiples, "bps b/s b/sec");
  if (!scale) return scale;
  size_t b = unit.find_last_of("bB");
  bool all_capitals = unit.ends_with('S') || unit.ends_with('C');
  bool all_small = unit == lower_case(unit) && unit[b + 1] == '/' && b > 0 && unit[0] != 'k';
  if (all_capitals || all_small) return std::nullopt;
  return unit[b] == 'b' ? *scale / 8 : *scale;
}

// The usual units with the prefix that `unit` starts with, since one with another prefix is never what was
// meant.
std::string advice_on(std::string_view unit, std::initializer_list<const char*> endings) {
  constexpr std::string_view letters = "kMGTP";
  size_t found = lower_case(letters).find(lower_case(unit)[0]);
  std::string prefix(found == letters.npos ? "" : letters.substr(found, 1));
  std::string all;
  for (const char* ending : endings) {
    std::string usual = (prefix == "k" && ending[0] == 'i' ? "K" : prefix) + ending;
    if (prefix.empty() && ending[0] == 'i') continue;
    if (std::ranges::is_permutation(usual, unit)) return fmt::format("did you mean '{}'?", usual);
    all += fmt::format("{}'{}'", all.empty() ? "" : " or ", usual);
  }
  return "write, for example, " + all;
}

// The number that `text` starts with, and the rest.
std::pair<double, std::string_view> split_number(std::string_view text, const char* what) {
  std::string_view digits = trimmed(text);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double value = 0;
  auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || !std::isfinite(value))
    throw InputError(fmt::format("'{}' is not a {}", text, what));
  std::string_view rest = digits.substr(end - digits.data());
  if (rest.starts_with(','))
    throw InputError(fmt::format("'{}' has a decimal comma; write a point instead", text));
  return {value, trimmed(rest)};
}

// Far beyond any machine, and narrow enough that the products of a replay stay finite.
double within_range(double value, std::string_view text) {
  if (value == 0 || (std::abs(value) >= 1e-30 && std::abs(value) <= 1e30)) return value;
  throw InputError(
      fmt::format("'{}' is outside 1e-30 to 1e30, beyond which the predicted time overflows", text));
}

double parse_quantity(std::string_view text, const char* what,
                      std::optional<double> (*scale_of_unit)(std::string_view),
                      std::initializer_list<const char*> usual_endings) {
  auto [value, unit] = split_number(text, what);
  if (value < 0) throw InputError(fmt::format("a {} cannot be negative: '{}'", what, text));
  if (unit.empty()) return within_range(value, text);
  std::optional<double> scale = scale_of_unit(unit);
  if (!scale)
    throw InputError(
        fmt::format("the unit '{}' in the {} '{}' is unknown or ambiguous; {}", unit, what, text,
                    scale_of_unit == seconds_in ? "write ns, us, ms or s" : advice_on(unit, usual_endings)));
  return within_range(value * *scale, text);
}

std::string format_scaled(double value, double first_unit, std::initializer_list<const char*> names) {
  value /= first_unit;
  const char* const* name = names.begin();
  for (; name + 1 != names.end() && std::abs(value) >= 999.95; ++name) value /= 1000;
  return std::abs(value) < 9999 ? fmt::format("{:.4g} {}", value, *name)
                                : fmt::format("{:.0f} {}", value, *name);
}

}  // namespace

double parse_seconds(std::string_view text) { return parse_quantity(text, "time", seconds_in, {}); }

double parse_bandwidth(std::string_view text) {
  return parse_quantity(text, "bandwidth", bytes_a_second_in, {"bps", "Bps"});
}

double parse_speed(std::string_view text) { return parse_quantity(text, "speed", flops_in, {"flops"}); }

double parse_bytes(std::string_view text) { return parse_quantity(text, "size", bytes_in, {"B", "iB"}); }

std::string_view unit_of(std::string_view text) { return split_number(text, "number").second; }

double parse_number(std::string_view text) {
  auto [value, rest] = split_number(text, "number");
  if (!rest.empty()) throw InputError(fmt::format("'{}' is not a number", text));
  return within_range(value, text);
}

std::string format_seconds(double seconds) {
  if (std::abs(seconds) >= 1e12) return fmt::format("{:.4g} s", seconds);
  return seconds == 0 ? "0 s" : format_scaled(seconds, 1e-9, {"ns", "us", "ms", "s"});
}

std::string format_bandwidth(double bytes_per_second) {
  return format_scaled(bytes_per_second, 0.125, {"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"});
}

std::string format_bytes(double bytes) { return format_scaled(bytes, 1, {"B", "kB", "MB", "GB", "TB"}); }

}  // namespace ti
