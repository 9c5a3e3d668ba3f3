#include "analysis/report/views.h"

#include <algorithm>

#include "analysis/report/report.h"

namespace ti::report {
namespace {

constexpr Rank most_ranks_shown = 32;
constexpr size_t most_ranks_of_a_chain = 24;
constexpr Rank least_radius_of_focus = 16;
constexpr double least_steps = 3;

View view_of(std::optional<size_t> wait, const Wait::Instance& instance, PlaceId place) {
  double begin = instance.begin;
  for (const Stay& stay : instance.chain) begin = std::min(begin, stay.begin);
  double margin = (instance.end - begin) * (instance.message ? 1.5 : 0.4);
  return {wait, instance, place, begin - margin, instance.end + margin};
}

View view_of(const Finding& finding, const Explanation& run) {
  if (finding.messages)
    if (const std::optional<Transfer>& message = run.lines[*finding.messages].example)
      return view_of({}, {message->destination, message->source, message->begin, message->end, message},
                     *finding.messages);
  if (!finding.wait) return {.end = run.end()};
  const Wait& wait = run.waits[*finding.wait];
  return view_of(finding.wait, wait.typical.value_or(wait.longest), wait.place);
}

// The two that matter most come first.
std::vector<Rank> ranks_of(const Wait::Instance& instance) {
  std::vector<Rank> ranks = {instance.rank};
  auto add = [&](Rank rank) {
    if (ranks.size() < most_ranks_of_a_chain && std::ranges::count(ranks, rank) == 0) ranks.push_back(rank);
  };
  add(instance.late_rank);
  // From both its ends.
  const std::vector<Stay>& chain = instance.chain;
  for (size_t i = 0; i < chain.size(); ++i) add(chain[i % 2 == 0 ? i / 2 : chain.size() - 1 - i / 2].rank);
  return ranks;
}

WindowWish wish_for(const View& view, Rank ranks, size_t most_events) {
  std::vector<Rank> centres = ranks_of(view.instance);
  Rank radius = ranks <= most_ranks_shown ? ranks : 12 / static_cast<Rank>(centres.size());
  return {.window = {centres, radius, view.begin, view.end},
          .core_begin = view.begin,
          .core_end = view.end,
          .focus = view.instance.end,
          .most_events = most_events};
}

WindowWish wish_for_focus(const Focus& focus, const Explanation& run, const std::vector<View>& views) {
  Wait::Instance first = views.empty() ? Wait::Instance() : views[0].instance;
  WindowWish wish{.window = {{focus.rank.value_or(first.rank), focus.rank.value_or(first.late_rank)},
                             static_cast<Rank>(run.ranks.size()),
                             0,
                             run.end()},
                  .core_end = run.end(),
                  .focus = focus.time.value_or(first.end),
                  .least_radius = least_radius_of_focus,
                  .most_events = focus.most_events};
  if (!run.parts) return wish;
  double steps = (*run.parts)[steps_part].path;
  double middle = run.prediction.origin + (*run.parts)[start_up_part].path + steps / 2;
  // Skipped steps have no critical path to draw.
  wish.focus = focus.time.value_or(run.folds.all.empty() ? middle : run.folds.all[0].begin);
  double reach = least_steps / 2 * steps / static_cast<double>(run.turns);
  wish.core_begin = std::max(0.0, wish.focus - reach);
  wish.core_end = std::min(run.end(), wish.focus + reach);
  return wish;
}

}  // namespace

Views make_views(const Trace& trace, const Scenario& scenario, Explanation& run,
                 const std::vector<Finding>& findings, const Focus& focus) {
  Views views;
  for (const Finding& finding : findings) views.all.push_back(view_of(finding, run));
  size_t waits = std::min(run.waits.size(), Views::most_waits);
  for (size_t i = 0; i < waits; ++i)
    views.all.push_back(view_of(i, run.waits[i].longest, run.waits[i].place));

  std::vector<WindowWish> wishes = {wish_for_focus(focus, run, views.all)};
  for (size_t i = 0; i < views.all.size(); ++i) {
    size_t share = i < findings.size() ? 20 : std::clamp<size_t>(2 * waits, 20, 400);
    wishes.push_back(wish_for(views.all[i], trace.info().ranks, focus.most_events / share));
  }
  views.timeline = trace_timeline(trace, scenario, run, wishes);
  return views;
}

}  // namespace ti::report
