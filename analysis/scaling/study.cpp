#include "analysis/scaling/study.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "replay/basis.h"
#include "scale/model.h"
#include "scale/series.h"

namespace ti::scaling {
namespace {

constexpr size_t fewest_recordings = 3;
constexpr double most_error_of_check = 0.35;
constexpr double most_carried_share = 0.1;
// An observed replay takes no shortcut, so lines are timed only where a few steps have at most so many
// messages.
constexpr double most_observed_messages = 2e6;

Point point_of(const Prediction& prediction, Rank ranks) {
  double time = prediction.simulated_time;
  return {.ranks = ranks, .simulated_time = time, .low = time, .high = time, .mean = prediction.mean};
}

// Of a rank. Counts do not have the clock's noise.
double load_of(const TraceInfo& trace, const Point& point) {
  constexpr double mostly = 0.5;
  return trace.estimate && trace.estimate->timed_share < mostly ? trace.estimate->work / trace.ranks
                                                                : point.mean.compute;
}

bool is_strong(Rank ranks, double load, Rank other_ranks, double other_load) {
  double more_ranks = static_cast<double>(other_ranks) / ranks;
  return (load > other_load * std::sqrt(more_ranks)) == (more_ranks >= 1);
}

void compare_with(const Point& baseline, Study& study) {
  study.baseline = baseline.ranks;
  for (std::vector<Point>* points : {&study.recordings, &study.points})
    for (Point& point : *points) {
      double gain = point.simulated_time > 0 ? baseline.simulated_time / point.simulated_time : 1;
      double ranks = static_cast<double>(point.ranks) / baseline.ranks;
      point.speedup = study.is_strong ? gain : gain * ranks;
      point.efficiency = point.speedup / ranks;
    }
}

class Scaler {
 public:
  // Learns, and checks itself. Throws InputError. The series must outlive it.
  Scaler(const scale::Series& series, Request request, Warnings& warnings);

  // At the first count.
  std::unique_ptr<Trace> trace();
  Study study();

 private:
  Prediction predict_scaled(const Trace& trace);
  Prediction predict(const Trace& trace, bool shows_progress = false);
  void refuse_too_few() const;
  void check_self();
  double spread_of_speeds() const;
  scale::Scaled scale_to(Rank ranks, bool is_brief = false) const;
  std::vector<Rank> chosen_counts() const;
  Point point_at(Rank ranks, Study& study, std::vector<LineTimes>& times);
  void refuse_large_carry(const scale::Scaled& scaled, double seconds) const;
  double margin_at(const scale::Scaled& scaled, double compute_share) const;
  void describe(Study& study, const Prediction& prediction, const Trace& trace);

  const scale::Series& series_;
  std::vector<const scale::Recording*> recordings_;
  Request request_;
  Warnings& warnings_;
  std::vector<Prediction> recorded_;
  std::optional<scale::Model> model_;
  std::optional<SelfCheck> self_check_;
};

Scaler::Scaler(const scale::Series& series, Request request, Warnings& warnings)
    : series_(series), recordings_(series.recordings()), request_(std::move(request)), warnings_(warnings) {
  const scale::Target& target = request_.target;
  if (request_.counts.empty() &&
      (target.size || target.steps.count || target.steps.factor != 1 || request_.take_trace))
    request_.counts = {{recordings_.back()->rank_count()}};
  if (!request_.counts.empty()) refuse_too_few();
  for (const scale::Recording* recording : recordings_) recorded_.push_back(predict(*recording->trace));
  if (recordings_.size() < fewest_recordings) return;
  model_.emplace(recordings_, series.sites(),
                 [this](const Trace& trace) { return predict(trace).simulated_time; });
  try {
    check_self();
  } catch (const scale::Refusal& refusal) {
    if (!request_.counts.empty()) throw;
    warnings_.add(fmt::format("these recordings could not be scaled further: {}", refusal.what()));
  }
}

Prediction Scaler::predict(const Trace& trace, bool shows_progress) {
  ReplayControl control{.threads = request_.threads};
  if (shows_progress) control.progress = request_.progress;
  return replay(trace, make_scenario(request_.scenario, trace, warnings_), warnings_, control);
}

// The recordings ran to their end, so a fault is that of the rules.
Prediction Scaler::predict_scaled(const Trace& trace) {
  try {
    return predict(trace, true);
  } catch (const ProgramFault& fault) {
    throw scale::Refusal(
        fmt::format("the rules that the recordings show do not hold on {} ranks; record more ranks. "
                    "With them: {}",
                    trace.info().ranks, fault.what()));
  }
}

void Scaler::refuse_too_few() const {
  if (recordings_.size() >= fewest_recordings) return;
  int64_t largest = recordings_.back()->rank_count();
  auto side = std::llround(std::cbrt(largest));
  bool are_cubes =
      recordings_.size() > 1 && std::ranges::all_of(recordings_, [](const scale::Recording* recording) {
        return std::pow(std::round(std::cbrt(recording->rank_count())), 3) == recording->rank_count();
      });
  std::string next = recordings_.size() == 1
                         ? fmt::format("{} and {}", 2 * largest, 4 * largest)
                         : std::to_string(are_cubes ? (side + 1) * (side + 1) * (side + 1) : 2 * largest);
  throw InputError(
      fmt::format("scaling takes at least three recordings, and there {}; record the same program on {} "
                  "ranks too, for example",
                  recordings_.size() == 1 ? "is one" : "are two", next));
}

void Scaler::check_self() {
  const scale::Recording& largest = *recordings_.back();
  scale::Target target{largest.rank_count(), model_->structure().base_grid(), largest.size};
  model_->scale(target);
  SelfCheck check{.ranks = target.ranks, .recorded = recorded_.back().simulated_time};
  try {
    scale::Model smaller({recordings_.begin(), recordings_.end() - 1}, series_.sites(),
                         [this](const Trace& trace) { return predict(trace).simulated_time; });
    smaller.refuse_unseen_size(target);
    check.predicted = predict(*smaller.scale(target).trace).simulated_time;
  } catch (const std::runtime_error&) {
    // Few ranks lack an interior, and lie on a grid in more than one way.
    check.is_of_amounts_only = true;
    check.predicted = predict_scaled(*model_->predict_base_amounts().trace).simulated_time;
  }
  self_check_ = check;
  // Two sizes cannot show a law in two variables.
  bool has_sizes = recordings_.front()->size != largest.size || recordings_[1]->size != largest.size;
  // What the machine's speed explains is no fault of the laws, and only widens the ranges.
  double excuse = 1 + spread_of_speeds();
  double ratio = std::max(1 + check.error(), 1 / (1 + check.error()));
  if (ratio > excuse * (1 + most_error_of_check) && !(has_sizes && recordings_.size() == fewest_recordings))
    throw scale::Refusal(fmt::format(
        "the recordings do not predict each other. {} Record one series with the same input, strong or "
        "weak, and add a larger recording",
        check.text()));
}

scale::Scaled Scaler::scale_to(Rank ranks, bool is_brief) const {
  scale::Target target = request_.target;
  if (target.grid && target.grid->ranks() != ranks) target.grid.reset();
  target.ranks = ranks;
  target.steps.is_brief = is_brief;
  scale::Scaled scaled = model_->scale(target);
  scaled.trace->details.provenance.push_back(self_check_->text());
  return scaled;
}

std::vector<Rank> Scaler::chosen_counts() const {
  std::vector<Rank> counts;
  for (auto [ranks, may_move] : request_.counts) {
    scale::Target target = request_.target;
    target.ranks = may_move ? model_->nearest_count(ranks).value_or(ranks) : ranks;
    model_->refuse_unseen_size(target);
    counts.push_back(target.ranks);
  }
  std::ranges::sort(counts);
  counts.erase(std::ranges::unique(counts).begin(), counts.end());
  return counts;
}

void Scaler::refuse_large_carry(const scale::Scaled& scaled, double seconds) const {
  if (scaled.carried_seconds > most_carried_share * seconds)
    throw scale::Refusal(
        fmt::format("the peers of {} follow no rule, and on {} ranks would take {:.0f}% of the time. "
                    "Ask for fewer ranks, or record these",
                    scaled.carried_over, scaled.trace->info().ranks, 100 * scaled.carried_seconds / seconds));
}

std::unique_ptr<Trace> Scaler::trace() {
  scale::Scaled scaled = scale_to(chosen_counts()[0]);
  if (scaled.carried_seconds > 0) refuse_large_carry(scaled, predict_scaled(*scaled.trace).simulated_time);
  return std::move(scaled.trace);
}

// How much faster or slower the same code ran in other recordings than in the largest, as a share.
double Scaler::spread_of_speeds() const {
  constexpr double of_crowded_clock = 0.15;
  const TraceInfo& largest = recordings_.back()->trace->info();
  const std::optional<ComputeEstimate>& own = largest.estimate;
  if (request_.scenario.compute == ComputeSource::count) return 0;
  double spread = largest.recorded_on.is_crowded() ? of_crowded_clock * (own ? own->timed_share : 1) : 0;
  for (const scale::Recording* other : recordings_)
    if (const auto& theirs = other->trace->info().estimate;
        own && theirs && own->work_rate > 0 && theirs->work_rate > 0)
      spread =
          std::max({spread, theirs->work_rate / own->work_rate - 1, own->work_rate / theirs->work_rate - 1});
  return spread;
}

// What the laws' own ranges leave out, as a share of the time.
double Scaler::margin_at(const scale::Scaled& scaled, double compute_share) const {
  constexpr double least = 0.02;
  double largest = recordings_.back()->rank_count();
  double tested = std::max(std::log(largest / recordings_.end()[-2]->rank_count()), std::log(2));
  double reach = std::sqrt(std::max(1.0, std::abs(std::log(scaled.trace->info().ranks / largest)) / tested));
  return least + scaled.drift + std::hypot(self_check_->error() * reach, spread_of_speeds() * compute_share);
}

void Scaler::describe(Study& study, const Prediction& prediction, const Trace& trace) {
  Scenario scenario = make_scenario(request_.scenario, trace, warnings_);
  study.platform = scenario.description;
  study.basis = basis_of(prediction, scenario, trace.info());
}

Point Scaler::point_at(Rank ranks, Study& study, std::vector<LineTimes>& times) {
  scale::Scaled scaled = scale_to(ranks);
  const scale::ScaledTrace& trace = *scaled.trace;
  Prediction prediction = predict_scaled(trace);
  Point point = point_of(prediction, ranks);
  refuse_large_carry(scaled, point.simulated_time);
  describe(study, prediction, trace);
  if (trace.plan().grid.dimensions > 1) point.grid = trace.plan().grid.text();

  // Ranks mostly wait for compute.
  const TimeSplit& mean = point.mean;
  double transfer = mean.transfer / std::max(mean.compute + mean.transfer + mean.waiting, 1e-300);
  scale::Estimate compute = trace.range_of(&scale::Script::compute);
  scale::Estimate bytes = trace.range_of(&scale::Script::bytes);
  double margin = 1 + margin_at(scaled, 1 - transfer);
  point.low = std::max(0.0, point.low * (compute.low * (1 - transfer) + bytes.low * transfer) / margin -
                                scaled.carried_seconds);
  point.high = point.high * (compute.high * (1 - transfer) + bytes.high * transfer) * margin +
               2 * scaled.carried_seconds;

  constexpr double brief_steps = 3;
  double cut = std::min(1.0, brief_steps / static_cast<double>(std::max<int64_t>(trace.steps, 1)));
  if (static_cast<double>(prediction.messages) * cut > most_observed_messages) return point;
  scale::Scaled brief = scale_to(ranks, true);
  LineTimes& lines = times.emplace_back(time_lines(
      *brief.trace, series_.sites(), make_scenario(request_.scenario, trace, warnings_), warnings_));
  lines.compute = mean.compute;
  std::map<std::string, std::pair<double, double>> calls;
  std::vector<double> of_all = trace.calls();
  std::vector<double> of_brief = brief.trace->calls();
  for (scale::SiteId site = 0; site < of_all.size(); ++site) {
    calls[series_.sites()[site].name].first += of_all[site];
    calls[series_.sites()[site].name].second += of_brief[site];
  }
  for (auto& [name, line] : lines.lines)
    line.seconds *= calls[name].first / std::max(calls[name].second, 1.0);
  return point;
}

Study Scaler::study() {
  Study study{.self_check = self_check_};
  const scale::Target& target = request_.target;
  study.is_comparable =
      request_.counts.empty() || (!target.steps.count && target.steps.factor == 1 &&
                                  std::ranges::all_of(recordings_, [&](const scale::Recording* recording) {
                                    return recording->size == target.size.value_or(recordings_.back()->size);
                                  }));
  std::vector<LineTimes> times;
  for (size_t i = 0; i < recordings_.size(); ++i) {
    const Trace& trace = *recordings_[i]->trace;
    Point& point = study.recordings.emplace_back(point_of(recorded_[i], trace.info().ranks));
    point.is_recorded = true;
    if (model_ && model_->structure().base_grid().dimensions > 1)
      point.grid = model_->structure().layout.grids[i].text();
    if (study.is_comparable)
      times.push_back(
          time_lines(trace, series_.sites(), make_scenario(request_.scenario, trace, warnings_), warnings_));
  }
  Point baseline =
      study.is_comparable ? study.recordings[0] : point_at(recordings_.back()->rank_count(), study, times);
  describe(study, recorded_.back(), *recordings_.back()->trace);
  if (self_check_) study.basis.push_back(self_check_->text());

  if (request_.counts.empty()) study.points = study.recordings;
  for (Rank ranks : request_.counts.empty() ? std::vector<Rank>() : chosen_counts()) {
    auto recorded = std::ranges::find(study.recordings, ranks, &Point::ranks);
    bool is_recorded = study.is_comparable && !target.grid && recorded != study.recordings.end();
    study.points.push_back(is_recorded ? *recorded : point_at(ranks, study, times));
  }
  const Point& last = study.points.back();
  const TraceInfo& smallest = recordings_.front()->trace->info();
  const TraceInfo& largest = recordings_.back()->trace->info();
  // The largest recording tells better than a far point, where serial work may have taken over.
  study.is_strong = study.is_comparable
                        ? is_strong(smallest.ranks, load_of(smallest, baseline), largest.ranks,
                                    load_of(largest, study.recordings.back()))
                        : is_strong(baseline.ranks, baseline.mean.compute, last.ranks, last.mean.compute);
  compare_with(baseline, study);
  study.lines = fastest_growing(std::move(times));
  return study;
}

}  // namespace

std::string SelfCheck::text() const {
  return fmt::format(
      "From the other recordings, {}{} ranks came out {:.1f}% too {}.",
      is_of_amounts_only ? "which show only its sizes and compute, the time on " : "the time on ", ranks,
      100 * std::abs(error()), error() < 0 ? "short" : "long");
}

std::vector<Point> Study::curve() const {
  std::vector<Point> all = points;
  for (const Point& recording : recordings)
    if (is_comparable && std::ranges::count(points, recording.ranks, &Point::ranks) == 0)
      all.push_back(recording);
  std::ranges::sort(all, {}, [](const Point& point) { return std::pair(point.ranks, point.simulated_time); });
  return all;
}

std::optional<Study> study_scaling(std::vector<LabelledTrace> recordings, const Request& request,
                                   Warnings& warnings) {
  std::vector<scale::Recording> unloaded;
  for (LabelledTrace& given : recordings)
    unloaded.push_back({given.name, std::move(given.trace), given.size});
  scale::Series series(std::move(unloaded), warnings);
  Scaler scaler(series, request, warnings);
  std::optional<Study> study;
  if (request.wants_study) study = scaler.study();
  if (request.take_trace) request.take_trace(*scaler.trace());
  return study;
}

}  // namespace ti::scaling
