#include "export/report/scaling_files.h"

#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "export/escaping.h"
#include "export/report/plots.h"
#include "export/report/results.h"
#include "support/text.h"
#include "support/units.h"

namespace ti {
namespace {

constexpr char scaling_style[] =
    "body{font:15px/1.5 sans-serif;color:#1b2130;background:#fff;max-width:52em;margin:2em auto;padding:0 "
    "1em}"
    "svg{max-width:100%;height:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "th,td{padding:.2em .7em;text-align:right;white-space:nowrap;border-bottom:1px solid #dde1e8}";

Json scaling_points_json(const std::vector<scaling::Point>& points) {
  Json all = Json::array();
  for (const scaling::Point& point : points) {
    Json& json = all.emplace_back(Json{{"ranks", point.ranks},
                                       {"simulated_time", point.simulated_time},
                                       {"low", point.low},
                                       {"high", point.high},
                                       {"speedup", point.speedup},
                                       {"efficiency", point.efficiency}});
    json.update(split_json(point.mean));
    json["recorded"] = point.is_recorded;
    if (!point.grid.empty()) json["grid"] = point.grid;
  }
  return all;
}

void add_html_text(pugi::xml_node parent, const char* tag, const std::string& text) {
  parent.append_child(tag).text() = plain_text(text).c_str();
}

void add_html_list(pugi::xml_node body, const char* heading, const std::vector<std::string>& items) {
  if (items.empty()) return;
  add_html_text(body, "h2", heading);
  for (pugi::xml_node list = body.append_child("ul"); const std::string& item : items)
    add_html_text(list, "li", item);
}

}  // namespace

std::string scaling_heading(const scaling::Study& study) {
  return fmt::format("{} scaling, against {}", study.is_strong ? "Strong" : "Weak",
                     counted(study.baseline, "rank"));
}

std::vector<std::vector<std::string>> scaling_rows(const scaling::Study& study) {
  std::vector<std::vector<std::string>> rows = {
      {"ranks", "time", "range", "speed-up", "efficiency", "compute", "transfer", "waiting"}};
  for (const scaling::Point& point : study.curve())
    rows.push_back(
        {std::to_string(point.ranks), format_seconds(point.simulated_time),
         point.is_recorded ? "recorded" : format_seconds(point.low) + " to " + format_seconds(point.high),
         fmt::format("{:.{}f}x", point.speedup, point.speedup < 100 ? 1 : 0),
         fmt::format("{:.{}f}%", 100 * point.efficiency, point.efficiency < 0.1 ? 1 : 0),
         format_seconds(point.mean.compute), format_seconds(point.mean.transfer),
         format_seconds(point.mean.waiting)});
  return rows;
}

std::string scaling_as_csv(const scaling::Study& study) {
  std::string text = "ranks,simulated_time,low,high,speedup,efficiency,compute,transfer,waiting\n";
  for (const scaling::Point& point : study.points)
    text += fmt::format("{},{},{},{},{},{},{},{},{}\n", point.ranks, point.simulated_time, point.low,
                        point.high, point.speedup, point.efficiency, point.mean.compute, point.mean.transfer,
                        point.mean.waiting);
  return text;
}

std::string scaling_as_json(const scaling::Study& study, const std::vector<std::string>& warnings) {
  Json lines = Json::array();
  for (const scaling::GrowingLine& line : study.lines)
    lines.push_back({{"file", line.site.file},
                     {"line", line.site.line},
                     {"function", line.site.function},
                     {"call", line.site.call},
                     {"callers", callers_json(line.site.function, line.site.callers)},
                     {"law", line.law},
                     {"passes_compute_at", line.passes_compute_at ? Json(*line.passes_compute_at) : Json()},
                     {"text", line.text()}});
  Json check;
  if (const std::optional<scaling::SelfCheck>& own = study.self_check)
    check = {{"ranks", own->ranks},
             {"predicted", own->predicted},
             {"recorded", own->recorded},
             {"error", own->error()},
             {"amounts_only", own->is_of_amounts_only}};
  return json_text({{"points", scaling_points_json(study.points)},
                    {"recordings", scaling_points_json(study.recordings)},
                    {"scaling", study.is_strong ? "strong" : "weak"},
                    {"baseline_ranks", study.baseline},
                    {"self_check", check},
                    {"lines", lines},
                    {"basis", study.basis},
                    {"warnings", warnings}});
}

std::string scaling_as_page(const scaling::Study& study, const std::vector<std::string>& warnings) {
  pugi::xml_document document;
  pugi::xml_node html = document.append_child("html");
  html.append_attribute("lang") = "en";
  pugi::xml_node head = html.append_child("head");
  head.append_child("meta").append_attribute("charset") = "utf-8";
  add_html_text(head, "title", "ti scale");
  add_html_text(head, "style", scaling_style);
  pugi::xml_node body = html.append_child("body");
  add_html_text(body, "h1", scaling_heading(study));
  add_html_text(body, "p", study.platform);
  std::string plot = scaling_as_svg(study);
  body.append_buffer(plot.data(), plot.size());
  pugi::xml_node table = body.append_child("table");
  for (const char* tag = "th"; const std::vector<std::string>& cells : scaling_rows(study)) {
    for (pugi::xml_node row = table.append_child("tr"); const std::string& cell : cells)
      add_html_text(row, tag, cell);
    tag = "td";
  }
  std::vector<std::string> lines;
  for (const scaling::GrowingLine& line : study.lines) lines.push_back(line.text());
  add_html_list(body, "Lines that grow fastest", lines);
  add_html_list(body, "Basis", study.basis);
  add_html_list(body, "Warnings", warnings);
  std::ostringstream text;
  html.print(text, "");
  return "<!DOCTYPE html>\n" + text.str();
}

}  // namespace ti
