#include "export/findings.h"

#include <fmt/core.h>

#include "export/json.h"

namespace ti {
namespace {

const char* severity_of(const check::Finding& finding) { return finding.is_error ? "error" : "note"; }

std::string uri_of(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (unsigned char c : path) {
    bool plain = std::isalnum(c) != 0 ||
                 std::string_view("/-._~").find(static_cast<char>(c)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

Json sarif_location(const check::Place& place) {
  Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] = uri_of(place.file);
  if (place.line != 0) location["physicalLocation"]["region"]["startLine"] = place.line;
  if (!place.text.empty()) location["message"]["text"] = place.text;
  return location;
}

Json sarif_result(const check::Finding& finding) {
  Json result;
  result["ruleId"] = finding.rule->name;
  result["ruleIndex"] = finding.rule - check::rules().data();
  result["level"] = severity_of(finding);
  result["message"]["text"] = finding.message;
  result["occurrenceCount"] = finding.count;
  for (const check::Place& place : finding.places)
    result[&place == finding.places.data() ? "locations" : "relatedLocations"].push_back(
        sarif_location(place));
  return result;
}

}  // namespace

std::string findings_as_json(const std::vector<check::Finding>& findings,
                             const std::vector<std::string>& warnings) {
  Json all = Json::array();
  size_t errors = 0;
  for (const check::Finding& finding : findings) {
    errors += finding.is_error ? 1 : 0;
    Json places = Json::array();
    for (const check::Place& place : finding.places)
      places.push_back({{"file", place.file},
                        {"line", place.line},
                        {"rank", place.rank},
                        {"call", place.call},
                        {"text", place.text.empty() ? finding.message : place.text},
                        {"callers", callers_json(place.function, place.callers)}});
    all.push_back({{"check", finding.rule->name},
                   {"severity", severity_of(finding)},
                   {"file", finding.places[0].file},
                   {"line", finding.places[0].line},
                   {"message", finding.message},
                   {"why", finding.rule->why},
                   {"fix", finding.rule->fix},
                   {"count", finding.count},
                   {"ranks", finding.ranks},
                   {"sites", places}});
  }
  return json_text(
      {{"errors", errors}, {"notes", findings.size() - errors}, {"findings", all}, {"warnings", warnings}});
}

std::string findings_as_sarif(const std::vector<check::Finding>& findings, const std::string& tool_version) {
  Json run;
  Json& driver = run["tool"]["driver"] = {{"name", "ti check"}, {"version", tool_version}};
  for (const check::Rule& rule : check::rules()) {
    Json& entry = driver["rules"].emplace_back();
    entry["id"] = rule.name;
    entry["shortDescription"]["text"] = rule.title;
    entry["fullDescription"]["text"] = rule.why;
    entry["help"]["text"] = rule.fix;
  }
  run["results"] = Json::array();
  for (const check::Finding& finding : findings) run["results"].push_back(sarif_result(finding));
  return json_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({run})}});
}

}  // namespace ti
