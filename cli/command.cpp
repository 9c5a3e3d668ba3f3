#include "cli/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/units.h"

namespace ti::cli {
namespace {

std::vector<Command (*)()>& definitions() {
  static std::vector<Command (*)()> all;
  return all;
}

}  // namespace

Registration::Registration(Command (*define)()) { definitions().push_back(define); }

const std::vector<Command>& commands() {
  static const std::vector<Command> sorted = [] {
    std::vector<Command> all;
    for (auto define : definitions()) all.push_back(define());
    std::sort(all.begin(), all.end(), [](const Command& a, const Command& b) { return a.name < b.name; });
    return all;
  }();
  return sorted;
}

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? values.at(name) : std::vector<std::string>();
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? values.at(name).back() : fallback;
}

std::optional<double> Arguments::parsed(const std::string& name, double (*parse)(std::string_view)) const {
  if (!has(name)) return std::nullopt;
  try {
    return parse(text(name));
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

std::optional<double> Arguments::positive(const std::string& name, double (*parse)(std::string_view)) const {
  std::optional<double> value = parsed(name, parse);
  if (value && *value <= 0) throw InputError(fmt::format("{}: '{}' must be above zero", name, text(name)));
  return value;
}

std::optional<int64_t> Arguments::integer(const std::string& name, int64_t least, int64_t most) const {
  std::optional<double> value = parsed(name, parse_number);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value) || *value < static_cast<double>(least) ||
      *value > static_cast<double>(most))
    throw InputError(
        fmt::format("{}: '{}' is not a whole number from {} to {}", name, text(name), least, most));
  return static_cast<int64_t>(*value);
}

}  // namespace ti::cli
