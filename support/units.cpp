#include "support/units.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/nearest.h"

namespace ti {
namespace {

using Units = std::vector<std::pair<std::string, double>>;

void add_prefixed(Units& units, const std::string& unit, double value, double step,
                  std::initializer_list<const char*> prefixes) {
  for (const char* prefix : prefixes) {
    units.emplace_back(prefix + unit, value);
    value *= step;
  }
}

void add_decimal(Units& units, const std::string& unit, double value) {
  add_prefixed(units, unit, value, 1000, {"", "k", "M", "G", "T", "P", "E", "Z", "Y"});
}

void add_decimal_and_binary(Units& units, const std::string& unit, double value) {
  add_decimal(units, unit, value);
  add_prefixed(units, unit, value * 1024, 1024, {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"});
}

std::string_view trimmed(std::string_view text) {
  size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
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

double parse_quantity(std::string_view text, const char* what, const Units& units) {
  auto [value, unit] = split_number(text, what);
  if (value < 0) throw InputError(fmt::format("a {} cannot be negative: '{}'", what, text));
  if (unit.empty()) return value;
  std::vector<std::string> names;
  for (const auto& [name, scale] : units) {
    names.push_back(name);
    if (name != unit) continue;
    if (!std::isfinite(value * scale)) throw InputError(fmt::format("'{}' is too large", text));
    return value * scale;
  }
  // "Gbit/s" and "GB/s" are far from "Gbps" and "GBps" in edits, and it matters which one is offered.
  std::string spelled(unit);
  if (size_t bit = spelled.find("bit"); bit != std::string::npos) spelled = spelled.substr(0, bit) + "bps";
  if (spelled.ends_with("/s")) spelled.replace(spelled.size() - 2, 1, "p");
  if (spelled.ends_with("sec")) spelled.resize(spelled.size() - 2);
  throw InputError(
      fmt::format("unknown unit '{}' in the {} '{}'{}", unit, what, text, did_you_mean(spelled, names)));
}

std::string format_scaled(double value, double first_unit, std::initializer_list<const char*> names) {
  value /= first_unit;
  const char* const* name = names.begin();
  for (; name + 1 != names.end() && std::abs(value) >= 999.95; ++name) value /= 1000;
  return std::abs(value) < 9999 ? fmt::format("{:.4g} {}", value, *name)
                                : fmt::format("{:.0f} {}", value, *name);
}

}  // namespace

double parse_seconds(std::string_view text) {
  static const Units units = {{"s", 1},     {"us", 1e-6}, {"ms", 1e-3}, {"ns", 1e-9}, {"ps", 1e-12},
                              {"µs", 1e-6}, {"m", 60},    {"h", 3600},  {"d", 86400}, {"w", 604800}};
  return parse_quantity(text, "time", units);
}

double parse_bandwidth(std::string_view text) {
  static const Units units = [] {
    Units all;
    add_decimal_and_binary(all, "bps", 0.125);
    add_decimal_and_binary(all, "Bps", 1);
    return all;
  }();
  return parse_quantity(text, "bandwidth", units);
}

double parse_speed(std::string_view text) {
  static const Units units = [] {
    Units all;
    add_decimal(all, "f", 1);
    add_prefixed(all, "flops", 1, 1000, {"", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"});
    return all;
  }();
  return parse_quantity(text, "speed", units);
}

double parse_bytes(std::string_view text) {
  static const Units units = [] {
    Units all;
    add_decimal_and_binary(all, "B", 1);
    return all;
  }();
  return parse_quantity(text, "size", units);
}

double parse_number(std::string_view text) {
  auto [value, rest] = split_number(text, "number");
  if (!rest.empty()) throw InputError(fmt::format("'{}' is not a number", text));
  return value;
}

std::string format_seconds(double seconds) {
  return seconds == 0 ? "0 s" : format_scaled(seconds, 1e-9, {"ns", "us", "ms", "s"});
}

std::string format_bandwidth(double bytes_per_second) {
  return format_scaled(bytes_per_second, 0.125, {"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"});
}

std::string format_bytes(double bytes) { return format_scaled(bytes, 1, {"B", "kB", "MB", "GB", "TB"}); }

}  // namespace ti
