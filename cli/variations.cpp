#include "cli/variations.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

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
    {"taper", parse_number, format_plainly},
    {"eager-limit", parse_bytes, format_bytes, true},
    {"loggp-latency", parse_seconds, format_seconds},
    {"loggp-overhead", parse_seconds, format_seconds},
    {"loggp-gap", parse_seconds, format_seconds},
    {"loggp-gap-per-byte", parse_seconds, format_seconds},
    {"platform"},
    {"topology"},
    {"placement"},
    {"hostfile"},
    {"profile"},
    {"model"},
};

// The numbers of one item: a value, or both ends of a range.
std::vector<std::string_view> numbers_in(std::string_view item) {
  size_t dots = item.find("..");
  if (dots == std::string_view::npos) return {item};
  return {item.substr(0, dots), item.substr(0, item.find(':', dots)).substr(dots + 2)};
}

// What the bare numbers of a list are counted in: the unit that it has, as in 1,2,5us.
std::string unit_of_list(std::string_view list) {
  std::set<std::string_view> units;
  bool has_bare_number = false;
  for (std::string_view item : split(list, ','))
    for (std::string_view number : numbers_in(item)) {
      if (!unit_of(number).empty()) units.insert(unit_of(number));
      has_bare_number |= unit_of(number).empty() && parse_number(number) != 0;
    }
  if (units.size() > 1 && has_bare_number)
    throw InputError(fmt::format("'{}' has several units, so each number needs its own", list));
  return units.empty() ? "" : std::string(*units.begin());
}

// FROM..TO doubles or halves, and FROM..TO:N has N values with one ratio between them.
std::vector<double> expand_range(std::string_view text, const std::string& unit, const Parameter& parameter) {
  std::vector<double> ends;
  for (std::string_view number : numbers_in(text))
    ends.push_back(parameter.parse(std::string(number) + (unit_of(number).empty() ? unit : "")));
  if (ends.size() == 1) return ends;
  size_t colon = text.find(':');
  double from = ends[0];
  double to = ends[1];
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
    if (parameter.parse == nullptr) {
      bool is_file = file_kind(text) != FileKind::missing;
      for (std::string_view name : is_file ? std::vector<std::string_view>{text} : split(text, ','))
        axis.values.push_back({std::string(name)});
      continue;
    }
    try {
      std::string unit = unit_of_list(text);
      for (std::string_view item : split(text, ','))
        for (double number : expand_range(item, unit, parameter))
          axis.values.push_back({parameter.format(number), number});
    } catch (const InputError& error) {
      throw InputError(fmt::format("--{}: {}", axis.name, error.what()));
    }
  }
  return axis;
}

// One for each collective. In a list, a bare name is of the collective before it:
// allreduce:ring,rabenseifner.
std::vector<report::Axis> read_algorithm_axes(const Arguments& arguments) {
  std::map<std::string, report::Axis> by_collective;
  for (const std::string& text : arguments.all("--algorithm")) {
    std::string collective;
    for (std::string_view name : split(text, ',')) {
      size_t colon = name.find(':');
      if (colon != std::string_view::npos) collective = lower_case(name.substr(0, colon));
      by_collective[collective].values.push_back({colon != std::string_view::npos || collective.empty()
                                                      ? std::string(name)
                                                      : collective + ":" + std::string(name)});
    }
  }
  auto varied =
      std::ranges::count_if(by_collective, [](const auto& entry) { return entry.second.values.size() > 1; });
  std::vector<report::Axis> axes;
  for (auto& [collective, axis] : by_collective)
    axes.push_back({varied > 1 ? "algorithm-" + collective : "algorithm", std::move(axis.values)});
  return axes;
}

// Of two algorithms for one collective, the later counts.
void choose_value(Arguments& arguments, const report::Axis& axis, size_t index) {
  const auto& [label, number] = axis.values[index];
  if (axis.name.starts_with("algorithm")) return arguments.values["--algorithm"].push_back(label);
  arguments.values["--" + axis.name] = {number ? fmt::format("{}", *number) : label};
}

}  // namespace

std::vector<double> expand_whole_numbers(std::string_view text, double (*parse)(std::string_view)) {
  return expand_range(text, "", {.parse = parse, .whole = true});
}

report::Sweep read_variations(const Arguments& arguments) {
  report::Sweep sweep;
  Arguments chosen = arguments;
  size_t count = 1;
  std::vector<report::Axis> axes;
  for (const Parameter& parameter : parameters) axes.push_back(read_axis(arguments, parameter));
  std::ranges::move(read_algorithm_axes(arguments), std::back_inserter(axes));
  chosen.values.erase("--algorithm");
  for (report::Axis& axis : axes) {
    if (axis.values.empty()) continue;
    choose_value(chosen, axis, 0);
    count *= axis.values.size();
    if (count > most_points)
      throw InputError(fmt::format("these values make more than {} combinations", most_points));
    if (axis.values.size() > 1) sweep.axes.push_back(std::move(axis));
  }

  for (size_t index = 0; index < count; ++index) {
    report::SweepPoint& point = sweep.points.emplace_back();
    Arguments own = chosen;
    size_t stride = count;
    for (const report::Axis& axis : sweep.axes) {
      stride /= axis.values.size();
      point.choices.push_back(index / stride % axis.values.size());
      choose_value(own, axis, point.choices.back());
    }
    point.options = read_scenario_options(own);
  }
  return sweep;
}

}  // namespace ti::cli
