#include "replay/config/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::config {
namespace {

using Row = std::vector<std::string_view>;

std::vector<Row> parse_rows(std::string_view text, size_t least, size_t most, const char* form) {
  std::vector<Row> rows;
  for (std::string_view row : split(text, ';')) {
    if (row.empty()) continue;
    rows.push_back(split(row, ':'));
    if (rows.back().size() < least || rows.back().size() > most)
      throw InputError(fmt::format("'{}' does not have the form {}", row, form));
  }
  return rows;
}

// A fitted line may have a negative term.
double parse_signed_seconds(std::string_view text) {
  return text.starts_with('-') ? -parse_seconds(text.substr(1)) : parse_seconds(text);
}

std::string table(const SizeFactors& factors) {
  std::string text;
  for (const SizeFactors::Step& step : factors.steps)
    text += fmt::format("{}{:.0f}:{:.5g}", text.empty() ? "" : ";", step.above, step.factor);
  return text;
}

std::string table(const SizeCosts& costs) {
  std::string text;
  for (const SizeCosts::Step& step : costs.steps)
    text +=
        fmt::format("{}{:.0f}:{:.4g}:{:.4g}", text.empty() ? "" : ";", step.above, step.fixed, step.per_byte);
  return text;
}

}  // namespace

bool parse_switch(std::string_view text) {
  std::string word = lower_case(trimmed(text));
  if (word == "yes" || word == "on" || word == "true" || word == "1") return true;
  if (word == "no" || word == "off" || word == "false" || word == "0") return false;
  throw InputError(fmt::format("'{}' is neither yes nor no", text));
}

SizeFactors parse_factors(std::string_view text) {
  if (!trimmed(text).empty() && text.find(':') == std::string_view::npos)
    return {{{-1, above_zero(parse_number(text))}}};
  SizeFactors factors;
  for (const Row& row : parse_rows(text, 2, 2, "THRESHOLD:FACTOR")) {
    factors.steps.push_back({parse_bytes(row[0]), parse_number(row[1])});
    if (factors.steps.back().factor < 0) throw InputError("a factor cannot be negative");
  }
  std::ranges::sort(factors.steps, {}, &SizeFactors::Step::above);
  return factors;
}

SizeCosts parse_costs(std::string_view text) {
  SizeCosts costs;
  for (const Row& row : parse_rows(text, 2, 3, "THRESHOLD:SECONDS:SECONDS_PER_BYTE"))
    costs.steps.push_back({parse_bytes(row[0]), parse_signed_seconds(row[1]),
                           row.size() > 2 ? parse_signed_seconds(row[2]) : 0});
  std::ranges::sort(costs.steps, {}, &SizeCosts::Step::above);
  return costs;
}

int64_t parse_size(std::string_view text) {
  double bytes = parse_bytes(text);
  if (bytes != std::floor(bytes) || bytes > 0x1p60)
    throw InputError(fmt::format("'{}' is not a whole number of bytes", text));
  return static_cast<int64_t>(bytes);
}

double above_zero(double value) {
  if (value <= 0) throw InputError("it must be above zero");
  return value;
}

void add_tables(std::vector<Property>& keys, const std::string& prefix, const Protocol& protocol) {
  keys.insert(keys.end(), {{prefix + "lat-factor", table(protocol.latency_factor)},
                           {prefix + "bw-factor", table(protocol.bandwidth_factor)},
                           {prefix + "os", table(protocol.send_overhead)},
                           {prefix + "ois", table(protocol.isend_overhead)},
                           {prefix + "or", table(protocol.recv_overhead)}});
}

}  // namespace ti::config
