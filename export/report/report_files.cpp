// The page is page.html with its style, its scripts and the report's JSON put in. The scripts draw all of it.

#include "export/report/report_files.h"

#include <cmath>

#include "analysis/main_phase.h"
#include "export/findings.h"
#include "export/report/results.h"
#include "export/report/timeline_json.h"
#include "page_parts.h"

namespace ti {
namespace {

using namespace report;

// So that the page's size does not follow the program's.
constexpr size_t most_rows_on_page = Views::most_waits;

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json with_place(const Place& place, const Json& more) {
  Json json = {
      {"file", place.file}, {"line", place.line}, {"call", place.call}, {"function", place.function}};
  json.update(more);
  json.update({{"callers", callers_json(place.function, place.callers)},
               {"lead", place.lead},
               {"context", place.context()}});
  return json;
}

Json work_json(PlaceId work, const Explanation& run) {
  return work != Places::unknown_work ? with_place(run.places[work], Json::object()) : Json();
}

Json parts_json(const Explanation& run) {
  if (!run.parts) return {};
  Json json = Json::array();
  for (RunPart part : {start_up_part, steps_part, end_part}) {
    json.push_back({{"name", name_of(part)}, {"seconds", (*run.parts)[part].path}});
    json.back().update(split_json((*run.parts)[part].mean));
  }
  return json;
}

Json phase_json(const std::optional<int32_t>& phase) {
  return !phase ? Json() : *phase == main_phase ? Json(name_of_phase(*phase)) : Json(*phase);
}

Json link_json(const std::optional<LinkId>& link, const Report& report) {
  return link ? Json(report.scenario.platform->link_name(*link)) : Json();
}

Json origin_json(const Wait& wait, const Explanation& run) {
  if (!wait.origin) return {};
  const Origin& origin = *wait.origin;
  return with_place(run.places[origin.place], {{"cost", name_of(origin.cost)},
                                               {"share", origin.share},
                                               {"rank", origin.rank},
                                               {"rank_share", origin.rank_share},
                                               {"serial", origin.serial},
                                               {"text", describe_origin(wait, run)},
                                               {"pipelined", origin.pipelined},
                                               {"work", work_json(origin.work, run)}});
}

Json wait_json(const Wait& wait, const Report& report) {
  const Wait::Instance& longest = wait.longest;
  return with_place(
      wait.where,
      {{"kind", name_of(wait.kind)},
       {"seconds", wait.seconds},
       {"share", report.run.share_of(wait.seconds)},
       {"count", wait.count},
       {"cause", with_place(wait.cause.where, {{"rank", wait.cause.rank}, {"share", wait.cause.share}})},
       {"origin", origin_json(wait, report.run)},
       {"link", link_json(wait.link, report)},
       {"longest",
        {{"rank", longest.rank},
         {"late_rank", longest.late_rank},
         {"begin", longest.begin},
         {"end", longest.end}}}});
}

Json costs_json(const PathCosts& costs) {
  return {{"seconds", costs.total()},     {"compute", costs.compute},   {"latency", costs.latency},
          {"bandwidth", costs.bandwidth}, {"overhead", costs.overhead}, {"contention", costs.contention},
          {"messages", costs.messages}};
}

Json path_json(const Explanation& run, size_t most_rows) {
  Json json = costs_json(run.path.costs);
  Json& lines = json["lines"] = Json::array();
  for (const CriticalPath::Line& line : run.path.lines) {
    if (lines.size() == most_rows) break;
    lines.push_back(with_place(run.places[line.place], costs_json(line.costs)));
    lines.back()["work"] = work_json(line.work, run);
  }
  return json;
}

Json sensitivity_json(const Sensitivity& sensitivity) {
  constexpr const char* names[] = {"cores_twice_as_fast", "twice_the_bandwidth", "half_the_latency"};
  Json json = {{"replayed", sensitivity.replayed}};
  for (size_t i = 0; i < Sensitivity::changes; ++i) json[names[i]] = or_null(sensitivity.times[i]);
  for (size_t i = 0; i < Sensitivity::slowdowns.size(); ++i) {
    const std::optional<double>& added = sensitivity.latency_tolerance[i];
    json["latency_tolerance"].push_back({{"slowdown", Sensitivity::slowdowns[i]},
                                         {"added_latency", or_null(added)},
                                         {"unlimited", added && std::isinf(*added)}});
  }
  return json;
}

Json traffic_json(const Report& report) {
  const TrafficSummary& traffic = report.run.traffic;
  Json cells = Json::array();
  for (size_t i = 0; i < traffic.messages.size(); ++i)
    if (traffic.messages[i] != 0)
      cells.push_back({{"from", i / traffic.cells * traffic.ranks_per_cell},
                       {"to", i % traffic.cells * traffic.ranks_per_cell},
                       {"messages", traffic.messages[i]},
                       {"bytes", traffic.bytes[i]}});
  Json sizes = Json::array();
  for (size_t i = 0; i < traffic.sizes.size(); ++i)
    if (traffic.sizes[i].messages != 0)
      sizes.push_back({{"least", (uint64_t{1} << i) / 2},
                       {"most", (uint64_t{1} << i) - 1},
                       {"messages", traffic.sizes[i].messages},
                       {"of_collectives", traffic.sizes[i].of_collectives},
                       {"bytes", traffic.sizes[i].bytes}});
  Json links = Json::array();
  for (const LinkLoad& load : traffic.busiest_links)
    links.push_back(
        {{"name", link_json(load.link, report)}, {"bytes", load.bytes}, {"utilisation", load.utilisation}});
  return {{"ranks_per_cell", traffic.ranks_per_cell}, {"matrix", cells}, {"sizes", sizes}, {"links", links}};
}

Json findings_json(const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings)
    findings.push_back(with_place(finding.where, {{"cause", finding.cause},
                                                  {"share", finding.share},
                                                  {"text", finding.text},
                                                  {"advice", finding.advice},
                                                  {"wait", finding.wait ? Json(*finding.wait) : Json()}}));
  return findings;
}

Json report_json(const ReportDocument& document, size_t most_rows) {
  const Report& report = document.report;
  const Efficiencies& efficiencies = report.efficiencies;
  Json waits = Json::array();
  for (const Wait& wait : report.run.waits)
    if (waits.size() < most_rows) waits.push_back(wait_json(wait, report));
  Json faults = report.faults ? Json::parse(findings_as_json(*report.faults, {}))["findings"] : Json();
  if (faults.size() > most_rows) faults.get_ref<Json::array_t&>().resize(most_rows);

  Json json = {{"trace", document.title}};
  json.update(prediction_json(report.run.prediction, report.scenario));
  json.update({{"phase", phase_json(report.scenario.options.phase)},
               {"parts", parts_json(report.run)},
               {"findings", findings_json(report)},
               {"remarks", report.remarks},
               {"waits", waits},
               {"critical_path", path_json(report.run, most_rows)},
               {"efficiency",
                {{"parallel", efficiencies.parallel},
                 {"load_balance", efficiencies.load_balance},
                 {"serialisation", or_null(efficiencies.serialisation)},
                 {"transfer", or_null(efficiencies.transfer)}}},
               {"sensitivity", sensitivity_json(report.sensitivity)},
               {"traffic", traffic_json(report)},
               {"faults", faults},
               {"basis", report.basis},
               {"warnings", document.warnings}});
  return json;
}

// With no "<" in it, no text of the user's can end the script element that holds it.
std::string inert(const std::string& json) {
  std::string text;
  text.reserve(json.size());
  for (char letter : json) letter == '<' ? text += "\\u003c" : text += letter;
  return text;
}

}  // namespace

std::string report_as_json(const ReportDocument& document) {
  Json json = report_json(document, SIZE_MAX);
  Json& ranks = json["by_rank"];
  for (auto [name, part] : {std::pair{"compute", &TimeSplit::compute},
                            {"transfer", &TimeSplit::transfer},
                            {"waiting", &TimeSplit::waiting}}) {
    Json& values = ranks[name];
    for (const RankTime& rank : document.report.run.ranks) values.push_back(rank.split.*part);
  }
  Json& times = ranks["time"];
  for (const RankTime& rank : document.report.run.ranks) times.push_back(rank.end - rank.begin);
  return json_text(json);
}

std::string report_as_page(const ReportDocument& document) {
  Json json = report_json(document, most_rows_on_page);
  json["timeline"] = timeline_json(document.report);

  // The data goes in last, so that nothing in it is taken for a slot.
  std::string page = page_html;
  auto fill = [&](std::string_view slot, const std::string& text) {
    page.replace(page.find(slot), slot.size(), text);
  };
  fill("/*STYLE*/", page_css);
  fill("/*SCRIPT*/",
       std::string(common_js) + timeline_data_js + timeline_drawing_js + timeline_js + traffic_js + page_js);
  fill("/*DATA*/", inert(json_text(json, -1)));
  return page;
}

}  // namespace ti
