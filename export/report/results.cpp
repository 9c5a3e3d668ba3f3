#include "export/report/results.h"

#include "analysis/main_phase.h"
#include "replay/basis.h"

namespace ti {

Json split_json(const TimeSplit& split) {
  return {{"compute", split.compute}, {"transfer", split.transfer}, {"waiting", split.waiting}};
}

Json prediction_json(const Prediction& prediction, const Scenario& scenario) {
  Json json = {{"simulated_time", prediction.simulated_time},
               {"ranks", scenario.host_of_rank->size()},
               {"actions", prediction.actions},
               {"messages", prediction.messages}};
  json.update(split_json(prediction.mean));
  json["phases"] = Json::object();
  for (auto [level, seconds] : prediction.phases) json["phases"][name_of_phase(level)] = seconds;
  json["platform"] = scenario.description;
  json["model"] = name_of(scenario.options.model);
  json["profile"] = scenario.profile;
  return json;
}

std::string prediction_as_json(const Prediction& prediction, const Scenario& scenario, const TraceInfo& trace,
                               const Warnings& warnings) {
  Json json = prediction_json(prediction, scenario);
  json["complete"] = prediction.complete;
  json["calibrated"] = scenario.settings.calibrated;
  ComputeSource source = scenario.options.compute;
  json["timed_compute_share"] = source == ComputeSource::count             ? prediction.timed_compute_share
                                : trace.compute_unit == ComputeUnit::flops ? 0.0
                                : source == ComputeSource::estimate && trace.estimate
                                    ? trace.estimate->timed_share
                                    : 1.0;
  json["jitter"] = scenario.settings.jitter;
  json["unmodelled_calls"] = prediction.unmodelled_calls;
  json["wildcard_receives"] = prediction.wildcard_receives;
  json["timing_dependent_calls"] = prediction.timing_dependent_calls;
  json["basis"] = basis_of(prediction, scenario, trace);
  json["warnings"] = warnings.lines();
  return json_text(json);
}

std::string stats_as_json(const Stats& stats, const TraceInfo& info, const Warnings& warnings) {
  Json calls = Json::object();
  for (const auto& [call, totals] : stats.calls)
    calls[call] = {{"count", totals.count}, {"bytes", totals.bytes}};
  Json sites = Json::array();
  for (const auto& [site, totals] : stats.sites)
    sites.push_back({{"file", site.file},
                     {"line", site.line},
                     {"function", site.function},
                     {"call", site.call},
                     {"count", totals.count},
                     {"bytes", totals.bytes}});
  Json all = {{"ranks", info.ranks}, {"complete", stats.complete}, {"actions", stats.actions}};
  if (info.compute_unit == ComputeUnit::flops)
    all["compute_flops"] = stats.compute;
  else
    all["compute_seconds"] = stats.compute / 1e9;
  all["calls"] = calls;
  all["sites"] = sites;
  all["warnings"] = warnings.lines();
  return json_text(all);
}

}  // namespace ti
