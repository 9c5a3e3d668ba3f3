#include "export/report/study_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "export/escaping.h"
#include "export/report/results.h"

namespace ti {
namespace {

std::string column_name(const report::Axis& axis) {
  std::string name = axis.name;
  std::ranges::replace(name, '-', '_');
  return name;
}

Json side_json(const std::optional<report::LineChange::Side>& side) {
  if (!side) return {};
  Json json = {{"file", side->place.file},
               {"line", side->place.line},
               {"calls", side->calls},
               {"seconds", report::total_of(side->mean)}};
  json.update(split_json(side->mean));
  json["callers"] = callers_json(side->place.function, side->place.callers);
  return json;
}

std::string with_warnings(Json json, const std::vector<std::string>& warnings) {
  json["warnings"] = warnings;
  return json_text(json);
}

}  // namespace

std::string sweep_as_csv(const report::Sweep& sweep) {
  std::string text;
  for (const report::Axis& axis : sweep.axes) text += column_name(axis) + ",";
  text += "simulated_time,compute,transfer,waiting\n";
  for (const report::SweepPoint& point : sweep.points) {
    for (size_t i = 0; i < sweep.axes.size(); ++i) {
      const auto& [label, number] = sweep.axes[i].values[point.choices[i]];
      text += (number ? fmt::format("{}", *number) : quoted_for_csv(label)) + ",";
    }
    auto [compute, transfer, waiting] = point.mean;
    text += point.fault.empty()
                ? fmt::format("{},{},{},{}\n", point.simulated_time, compute, transfer, waiting)
                : ",,,\n";
  }
  return text;
}

std::string sweep_as_json(const report::Sweep& sweep, const std::vector<std::string>& warnings) {
  Json points = Json::array();
  for (const report::SweepPoint& point : sweep.points) {
    Json& json = points.emplace_back();
    for (size_t i = 0; i < sweep.axes.size(); ++i) {
      const auto& [label, number] = sweep.axes[i].values[point.choices[i]];
      json[column_name(sweep.axes[i])] = number ? Json(*number) : Json(label);
    }
    json["simulated_time"] = point.fault.empty() ? Json(point.simulated_time) : Json();
    json.update(point.fault.empty() ? split_json(point.mean) : Json{{"fault", point.fault}});
  }
  return with_warnings({{"points", points}}, warnings);
}

std::string comparison_as_json(const report::Comparison& comparison,
                               const std::vector<std::string>& warnings) {
  Json lines = Json::array();
  for (const report::LineChange& line : comparison.lines) {
    const report::Place& place = (line.after ? line.after : line.before)->place;
    lines.push_back({{"file", place.file},
                     {"line", place.line},
                     {"call", place.call},
                     {"function", place.function},
                     {"change", line.total_change()},
                     {"a", side_json(line.before)},
                     {"b", side_json(line.after)},
                     {"callers", callers_json(place.function, place.callers)}});
  }
  return with_warnings({{"a", {{"simulated_time", comparison.time_before}}},
                        {"b", {{"simulated_time", comparison.time_after}}},
                        {"slowdown", comparison.slowdown()},
                        {"lines", lines},
                        {"noise", comparison.noise},
                        {"within_noise", comparison.is_within_noise()}},
                       warnings);
}

}  // namespace ti
