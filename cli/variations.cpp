#include "cli/variations.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/scenario_options.h"
#include "support/file.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::cli {
namespace {

constexpr size_t most_points = 100'000;

struct Parameter {
  const char* name;
  // Null if its values are names.
  double (*parse)(std::string_view);
  std::string (*format)(double);
  bool whole;
};

std::string format_plainly(double number) { return fmt::format("{:.6g}", number); }

constexpr Parameter parameters[] = {
    {"latency", parse_seconds, format_seconds},
    {"bandwidth", parse_bandwidth, format_bandwidth},
    {"cpu-speedup", parse_number, format_plainly},
    {"ranks-per-node", parse_number, format_plainly, true},
    {"eager-limit", parse_bytes, format_bytes, true},
    {"loggp-latency", parse_seconds, format_seconds},
    {"loggp-overhead", parse_seconds, format_seconds},
    {"loggp-gap", parse_seconds, format_seconds},
    {"loggp-gap-per-byte", parse_seconds, format_seconds},
    {"platform"},
    {"hostfile"},
    {"profile"},
    {"model"},
};

// FROM..TO doubles or halves, and FROM..TO:N has N values with one ratio between them.
std::vector<double> expand_range(std::string_view text, const Parameter& parameter) {
  size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {parameter.parse(text)};
  size_t colon = text.find(':', dots);
  double from = parameter.parse(text.substr(0, dots));
  double to = parameter.parse(text.substr(0, colon).substr(dots + 2));
  if (from <= 0 || to <= 0)
    throw InputError(fmt::format("the range '{}' multiplies, so both ends must be above zero", text));

  double steps = std::abs(std::log2(to) - std::log2(from));
  double ratio = to > from ? 2 : 0.5;
  if (colon != std::string_view::npos) {
    steps = parse_number(text.substr(colon + 1)) - 1;
    if (steps < 1 || steps >= most_points || steps != std::floor(steps))
      throw InputError(
          fmt::format("the count in '{}' is not a whole number from 2 to {}", text, most_points));
    ratio = std::pow(to / from, 1 / steps);
  }
  std::vector<double> values;
  for (int step = 0; step < steps - 1e-9; ++step) {
    // Twelve digits, so that ten times 1e-6 is 1e-5.
    double value = parse_number(fmt::format("{:.12g}", from * std::pow(ratio, step)));
    values.push_back(parameter.whole ? std::round(value) : value);
  }
  values.push_back(to);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

report::Axis read_axis(const Arguments& arguments, const Parameter& parameter) {
  report::Axis axis{parameter.name};
  for (const std::string& text : arguments.all("--" + axis.name)) {
    bool is_file = parameter.parse == nullptr && file_kind(text) != FileKind::missing;
    for (std::string_view item : is_file ? std::vector<std::string_view>{text} : split(text, ',')) {
      if (parameter.parse == nullptr) {
        axis.values.push_back({std::string(item)});
        continue;
      }
      try {
        for (double number : expand_range(item, parameter))
          axis.values.push_back({parameter.format(number), number});
      } catch (const InputError& error) {
        throw InputError(fmt::format("--{}: {}", axis.name, error.what()));
      }
    }
  }
  return axis;
}

void choose_value(Arguments& arguments, const report::Axis& axis, size_t index) {
  const auto& [label, number] = axis.values[index];
  arguments.values["--" + axis.name] = {number ? fmt::format("{}", *number) : label};
}

}  // namespace

report::Sweep read_variations(const Arguments& arguments) {
  report::Sweep sweep;
  Arguments chosen = arguments;
  size_t count = 1;
  for (const Parameter& parameter : parameters) {
    report::Axis axis = read_axis(arguments, parameter);
    if (axis.values.empty()) continue;
    choose_value(chosen, axis, 0);
    count *= axis.values.size();
    if (count > most_points)
      throw InputError(fmt::format("these values make more than {} combinations", most_points));
    if (axis.values.size() > 1) sweep.axes.push_back(std::move(axis));
  }

  for (size_t index = 0; index < count; ++index) {
    report::SweepPoint& point = sweep.points.emplace_back();
    size_t stride = count;
    for (const report::Axis& axis : sweep.axes) {
      stride /= axis.values.size();
      point.choices.push_back(index / stride % axis.values.size());
      choose_value(chosen, axis, point.choices.back());
    }
    point.options = read_scenario_options(chosen);
  }
  return sweep;
}

}  // namespace ti::cli
