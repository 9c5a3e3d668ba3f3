#include "scale/model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "scale/donors.h"
#include "scale/rank_counts.h"

namespace ti::scale {
namespace {

// Shares of the time, and errors of laws, beyond which there is no answer.
constexpr double most_carried_share = 0.05;
constexpr double most_drift = 0.25;
constexpr double most_error_of_law = 0.3;

std::vector<Rank> each_itself(Rank ranks) {
  std::vector<Rank> donors(ranks);
  std::iota(donors.begin(), donors.end(), 0);
  return donors;
}

// A machine that was busy with something else slows one recording. If that is the base, the others know
// better.
double speedup_over_base(std::span<const Recording* const> recordings) {
  constexpr double alike = 1.15;
  constexpr double clearly = 1.25;
  std::vector<double> rates;
  for (const Recording* recording : recordings)
    if (const auto& estimate = recording->trace->info().estimate; estimate && estimate->work_rate > 0)
      rates.push_back(estimate->work_rate);
  if (rates.size() < std::max<size_t>(recordings.size(), 3)) return 1;
  auto [least, most] = std::ranges::minmax(std::span(rates).first(rates.size() - 1));
  return most < alike * least && least > clearly * rates.back() ? least / rates.back() : 1;
}

// Those with the most calls.
std::string name_carried_sites(const Plan& plan) {
  constexpr size_t most_names = 3;
  std::map<std::string, int64_t> calls;
  std::vector<int64_t> legs(plan.structure.ends.size());
  for (const RankCalls& own : plan.structure.base().ranks)
    for (const Leg& leg : own.legs) ++legs[leg.end];
  for (EndId end = 0; end < legs.size(); ++end)
    if (legs[end] > 0 && plan.treatment_of(end).is_carried_over)
      calls[plan.structure.sites[site_of(end)].name] += legs[end];
  std::vector<std::string> names;
  for (const auto& [name, count] : calls) names.push_back(name);
  std::ranges::sort(names, {}, [&](const std::string& name) { return std::pair(-calls[name], name); });
  if (names.size() > most_names) {
    names.resize(most_names);
    names.push_back(fmt::format("{} more", calls.size() - most_names));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

Model::Model(std::vector<const Recording*> recordings, const Sites& sites, Predict predict)
    : structure_(std::move(recordings), sites),
      counts_(compare_counts(structure_)),
      amounts_(structure_, counts_.steps.has_value()),
      predict_(std::move(predict)) {}

bool Model::steps_follow_law() const {
  constexpr double well = 0.08;
  return counts_.steps && !counts_.steps->law.is_constant() && counts_.steps->law.error() < well;
}

void Model::refuse_erratic_counts() const {
  if (counts_.steps && !steps_follow_law() && counts_.steps->deviation > most_drift)
    throw Refusal(fmt::format(
        "the recordings differ by up to {:.0f}% in their steps, such as the calls of {}, by no rule "
        "of the ranks. Record them with the same input and the same number of steps",
        100 * counts_.steps->deviation, structure_.sites[counts_.steps->site].name));
  double drift = 0;
  for (const Drift& site : counts_.drifts) drift += site.share * std::min(site.deviation, 1.0);
  if (drift > most_drift)
    throw Refusal(fmt::format(
        "the number of calls of {} follows no rule of the ranks, as when a mesh adapts or the inputs "
        "differ. Record the same input each time, or record the ranks in question",
        structure_.sites[counts_.drifts[0].site].name));
}

// The clock alone is often that far off, so it gets twice the room.
void Model::weigh_erratic_amounts(Scaled& scaled) const {
  const TraceInfo& base = structure_.base().trace->info();
  double room = 1 + (base.compute_unit == ComputeUnit::flops ? 0
                     : base.estimate                         ? base.estimate->timed_share
                                                             : 1);
  double of_compute = compute_share();
  for (auto [doubt, share, most, what] :
       {std::tuple{amounts_.doubt_in_compute, of_compute, room * most_error_of_law, "The compute before"},
        {amounts_.doubt_in_sizes, 1 - of_compute, most_error_of_law, "The size of"}}) {
    constexpr double regular = 0.15;
    if (doubt.error < regular) continue;
    std::string fault = fmt::format("{} {} follows no exact rule of the ranks: laws miss by {:.0f}%", what,
                                    structure_.sites[doubt.site].name, 100 * doubt.error);
    if (doubt.error * share > most)
      throw Refusal("the recordings do not fit together. " + fault +
                    ". Record one series, strong or weak, or label different problem sizes with --sizes");
    scaled.drift += doubt.error * share;
    scaled.trace->details.provenance.push_back(fault +
                                               ". The nearest is carried over, and widens the range.");
  }
}

double Model::base_time() const {
  if (!base_time_) base_time_ = predict_(*structure_.base().trace);
  return *base_time_;
}

double Model::compute_share() const {
  constexpr double without_a_speed = 0.5;
  const Recording& base = structure_.base();
  if (base.trace->info().compute_unit == ComputeUnit::flops) return without_a_speed;
  double nanoseconds = 0;
  for (const RankCalls& own : base.ranks)
    for (const Call& call : own.calls) nanoseconds += call.before.counted + call.before.timed;
  return std::min(1.0, 1e-9 * nanoseconds / base.rank_count() / std::max(base_time(), 1e-12));
}

void Model::refuse_unseen_size(const Target& target) const {
  constexpr double same = 0.03;
  const Setting& first = structure_.settings.front();
  const Setting& last = structure_.settings.back();
  double size = target.size.value_or(last.size);
  if (first.grid.ranks() == last.grid.ranks()) {
    if (target.ranks == last.grid.ranks()) return;
    throw Refusal(fmt::format("all recordings have {} ranks; record two other numbers of ranks too",
                              last.grid.ranks()));
  }
  double power = std::log(last.size / first.size) / std::log(double(last.grid.ranks()) / first.grid.ranks());
  auto is_in_line = [&](Rank ranks, double of_size) {
    return std::abs(of_size / last.size / std::pow(double(ranks) / last.grid.ranks(), power) - 1) < same;
  };
  if (is_in_line(target.ranks, size) ||
      !std::ranges::all_of(structure_.settings, [&](const Setting& setting) {
        return is_in_line(setting.grid.ranks(), setting.size);
      }))
    return;
  throw Refusal(fmt::format(
      "the recordings cannot tell the effect of the size from that of the ranks, and size {:g} on {} "
      "ranks is off their line. Record another size on {} ranks too",
      size, target.ranks, last.grid.ranks()));
}

std::optional<Rank> Model::nearest_count(Rank ranks) const {
  if (need_unmet_by(structure_, ranks).empty()) return ranks;
  std::optional<Rank> below = next_count(structure_, ranks, -1);
  std::optional<Rank> above = next_count(structure_, ranks, 1);
  return !below || (above && int64_t{*above} * *below < int64_t{ranks} * ranks) ? above : below;
}

Grid Model::grid_for(const Target& target) const {
  std::string need =
      target.grid ? need_unmet_by(structure_, *target.grid) : need_unmet_by(structure_, target.ranks);
  if (need.empty()) return target.grid ? *target.grid : structure_.layout.rule.grid_for(target.ranks).value();
  std::vector<Rank> nearest;
  for (int direction : {-1, 1})
    if (std::optional<Rank> count = next_count(structure_, target.ranks, direction))
      nearest.push_back(*count);
  throw Refusal(fmt::format("the program cannot take {} ranks: it needs {}.{}", target.ranks, need,
                            nearest.empty()
                                ? ""
                                : fmt::format(" The nearest {} {}", nearest.size() > 1 ? "are" : "is",
                                              fmt::join(nearest, " and "))));
}

std::vector<Rank> Model::donors_on(const Grid& grid) const {
  const Grid& base = structure_.base_grid();
  if (grid == base) return each_itself(grid.ranks());
  if (std::vector<Rank> donors = donors_for(structure_, grid); !donors.empty()) return donors;
  const ClassRule& rule = structure_.class_rules[0];
  Grid enough = base;
  for (int axis = 0; axis < base.dimensions; ++axis)
    if (grid.extents[axis] > base.extents[axis])
      enough.extents[axis] = std::max({base.extents[axis], 2 * rule.depth[axis] + rule.modulus, 2});
  if (enough == base) enough.extents[0] *= 2;
  throw Refusal(
      fmt::format("a grid of {} has kinds of rank, such as inner ones, that {} lacks on its {}. Record "
                  "{} ranks or more, as {}",
                  grid.text(), structure_.base().name, base.text(), enough.ranks(), enough.text()));
}

Plan Model::plan_for(const Grid& grid, Amounts::Factors factors) const {
  Plan plan{structure_, amounts_, grid, std::move(factors)};
  for (const EndRule& rule : structure_.ends)
    plan.treatments.push_back({.is_carried_over = rule.peers == EndRule::Peers::irregular});
  return plan;
}

// What the base gains without those messages, for each of their calls.
double Model::pause_for(const std::vector<Treatment>& treatments, const std::string& sites) const {
  if (auto known = pauses_.find(sites); known != pauses_.end()) return known->second;
  Plan plan = plan_for(structure_.base_grid(), amounts_.unchanged());
  for (size_t i = 0; i < treatments.size(); ++i)
    plan.treatments[i].is_carried_over = treatments[i].is_carried_over;
  ScaledTrace without(std::move(plan), each_itself(structure_.base().rank_count()), {});
  double whole = base_time();
  double seconds = std::max(0.0, whole - predict_(without));
  if (seconds > most_carried_share * whole)
    throw Refusal(fmt::format(
        "the peers of {} follow no rule that holds on more ranks, as with a graph partitioner or a mesh "
        "that adapts, and take {:.0f}% of the time of {}. Record the ranks in question instead",
        sites, 100 * seconds / whole, structure_.base().name));
  return pauses_[sites] = seconds / std::max(1.0, without.most_carried_calls());
}

Scaled Model::make(Plan plan, const std::vector<Rank>& donors, const Steps& steps) const {
  Scaled scaled{std::make_unique<ScaledTrace>(std::move(plan), donors, steps)};
  scaled.carried_over = name_carried_sites(scaled.trace->plan());
  if (scaled.carried_over.empty()) return scaled;
  Plan paused = scaled.trace->plan();
  paused.pause = pause_for(paused.treatments, scaled.carried_over);
  scaled.trace = std::make_unique<ScaledTrace>(std::move(paused), donors, steps);
  scaled.carried_seconds = scaled.trace->plan().pause * scaled.trace->most_carried_calls();
  return scaled;
}

Scaled Model::scale(const Target& target) const {
  // Irregular peers are the likeliest cause of whatever else is wrong.
  Plan known = plan_for(structure_.base_grid(), {});
  if (std::string sites = name_carried_sites(known); !sites.empty()) pause_for(known.treatments, sites);
  refuse_erratic_counts();

  Setting setting{grid_for(target), target.size.value_or(structure_.base().size)};
  Steps steps = target.steps;
  if (steps_follow_law()) steps.factor *= counts_.steps->law.anchored_at(setting).value;
  Plan plan = plan_for(setting.grid, amounts_.at(setting));
  plan.speedup = speedup_over_base(structure_.recordings);
  Scaled scaled = make(std::move(plan), donors_on(setting.grid), steps);
  if (scaled.trace->recorded_steps == 0 && (steps.count || steps.factor != 1))
    throw Refusal(
        fmt::format("the steps must change, but not every rank of {} has a loop of like steps; record at "
                    "least three",
                    structure_.base().name));

  if (counts_.steps && !steps.count) {
    Estimate factor = counts_.steps->law.anchored_at(setting);
    scaled.drift = steps_follow_law()
                       ? std::max(factor.high / factor.value - 1, 1 - factor.low / factor.value)
                       : counts_.steps->deviation;
  }
  for (const Drift& site : counts_.drifts)
    scaled.drift += site.share * std::max(std::abs(site.law.anchored_at(setting).value - 1),
                                          std::min(site.deviation, 1.0));
  if (!counts_.drifts.empty() && scaled.drift > 2 * most_drift)
    throw Refusal(
        fmt::format("the calls of {} grow with the ranks, but not as a loop over them does, and on {} ranks "
                    "that is too much of the run. Record nearer to that number",
                    structure_.sites[counts_.drifts[0].site].name, target.ranks));
  scaled.trace->details.provenance = provenance_of(scaled, target);
  weigh_erratic_amounts(scaled);
  return scaled;
}

Scaled Model::predict_base_amounts() const {
  Amounts blind(structure_, counts_.steps.has_value(), true);
  return make(plan_for(structure_.base_grid(), blind.at(structure_.settings.back())),
              each_itself(structure_.base().rank_count()), {});
}

std::vector<std::string> Model::provenance_of(const Scaled& scaled, const Target& target) const {
  const ScaledTrace& trace = *scaled.trace;
  std::vector<Rank> counts;
  bool rule_holds = true;
  for (const Grid& grid : structure_.layout.grids) {
    counts.push_back(grid.ranks());
    rule_holds &= structure_.layout.rule.grid_for(grid.ranks()) == grid;
  }
  const Grid& grid = trace.plan().grid;
  std::vector<std::string> sentences = {fmt::format(
      "Scaled{}{} from recordings of {} ranks: {}.", grid.dimensions > 1 ? " to " + grid.text() : "",
      target.size ? fmt::format(" at size {:g}", *target.size) : "", fmt::join(counts, ", "),
      structure_.describe())};
  if (!rule_holds && !target.grid)
    sentences.emplace_back(
        "The recordings' grids follow no one rule; --grid names another than the most even.");
  if (trace.plan().speedup != 1)
    sentences.push_back(fmt::format(
        "The other recordings agree on a speed {:.2f} times that of the largest, so theirs is used.",
        trace.plan().speedup));
  if (trace.steps != trace.recorded_steps)
    sentences.push_back(fmt::format("The main loop has {} steps, for {} in the largest recording.",
                                    trace.steps, trace.recorded_steps));
  if (!scaled.carried_over.empty())
    sentences.push_back(
        fmt::format("The peers of {} follow no rule. Their small share of the time is carried over, "
                    "without their messages.",
                    scaled.carried_over));
  constexpr double negligible = 0.005;
  if (scaled.drift > negligible && !steps_follow_law())
    sentences.push_back(
        fmt::format("The number of calls of {} follows no exact rule, and is carried over.",
                    structure_.sites[counts_.steps ? counts_.steps->site : counts_.drifts[0].site].name));
  return sentences;
}

}  // namespace ti::scale
