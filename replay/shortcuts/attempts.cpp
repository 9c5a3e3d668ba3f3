#include "replay/shortcuts/attempts.h"

#include <algorithm>

namespace ti::shortcuts {
namespace {

using engine::Repeated;
using engine::Tally;

// Ranks that meet in every step settle at once. Later windows hold a pattern of two, three or four steps.
CutShape shape_of_steps(int failures) {
  if (failures == 0) return {2, 1, 1};
  if (failures == 1) return {8, 12, 2};
  int64_t scale = int64_t{1} << 2 * (failures - 2);
  return {scale * 24, scale * 60, scale * 12};
}

// In a ring, the ranks within a node run ahead until they feel its slower ends. Rounds may alternate.
CutShape shape_of_rounds(int failures, const Scenario& scenario) {
  const std::vector<HostId>& hosts = *scenario.host_of_rank;
  int64_t on_a_node = hosts.empty() ? 1 : std::ranges::count(hosts, hosts[0]);
  // A second attempt needs a longer window rather than a longer warm-up.
  int64_t scale = int64_t{1} << 2 * std::max(failures - 1, 0);
  return {scale * (8 + on_a_node + on_a_node / 2), failures == 0 ? 16 : scale * 128,
          scale * (4 + on_a_node / 2)};
}

// A token bucket may take any number of steps to run dry.
bool can_repeat(const Settings& settings) {
  return settings.network.burst == 0 && (!settings.within_host || settings.within_host->burst == 0);
}

std::optional<Repeated> first_unsteady(const Tally& tally, Rank ranks) {
  // Steps that hold unsteady rounds prove nothing.
  for (Repeated what : {Repeated::rounds, Repeated::steps})
    for (const engine::Passage& passage : tally.passages[static_cast<size_t>(what)])
      if (!passage.is_steady(what, ranks)) return what;
  return std::nullopt;
}

bool has_fault(const Tally& tally) {
  return tally.failure != Tally::Failure::none || !tally.stuck.empty() || !tally.strays.empty();
}

// An attempt that fails costs all that it has not cut, so this is null unless it cuts half.
std::unique_ptr<ShortenedTrace> shorten(const Trace& trace, const RepeatedSteps& steps, int failures) {
  if (steps.loops.empty()) return nullptr;
  auto shortened = std::make_unique<ShortenedTrace>(trace, steps, shape_of_steps(failures));
  return shortened->skipped_actions() >= steps.actions / 2 ? std::move(shortened) : nullptr;
}

}  // namespace

RepeatedSteps steps_to_skip(const Trace& trace, const Scenario& scenario) {
  if (!can_repeat(scenario.settings) || scenario.settings.jitter != 0) return {};
  return find_repeated_steps(trace, scenario.options.compute);
}

Tally Shortcuts::run(const Trace& whole, Warnings& warnings, const RunOnce& run_once) const {
  Tally tally = run_once(shortened != nullptr ? *shortened : whole, cuts, warnings);
  if (shortened != nullptr) tally.counts.actions += shortened->skipped_actions();
  return tally;
}

Tally run_with_shortcuts(const Trace& trace, const Scenario& scenario, const RepeatedSteps& steps,
                         semantics::Merged merged, Warnings& warnings, const RunOnce& run_once,
                         Shortcuts& taken) {
  for (std::array failures = {0, 0}; can_repeat(scenario.settings);) {
    auto failures_of = [&](Repeated what) -> int& { return failures[static_cast<size_t>(what)]; };
    Shortcuts attempt{shorten(trace, steps, failures_of(Repeated::steps)),
                      {.rounds = shape_of_rounds(failures_of(Repeated::rounds), scenario),
                       .merged = merged,
                       .stops_if_unsteady = scenario.options.model == Model::flow}};
    if (attempt.shortened != nullptr) attempt.cuts.steps = attempt.shortened->marks();
    Warnings own;
    Tally tally;
    try {
      tally = attempt.run(trace, own, run_once);
    } catch (const engine::Unsteady& unsteady) {
      ++failures_of(unsteady.what);
      continue;
    } catch (const engine::Overlapped&) {
      merged = semantics::Merged::blocking;
      continue;
    }
    // Only the whole trace can say whether the fault is the program's.
    if (has_fault(tally) &&
        (attempt.shortened != nullptr || tally.counts.simulated_messages < tally.counts.messages))
      break;
    if (std::optional<Repeated> what = first_unsteady(tally, trace.info().ranks)) {
      ++failures_of(*what);
      continue;
    }
    for (const auto& [message, entry] : own.entries()) warnings.add(message, entry);
    taken = std::move(attempt);
    return tally;
  }
  return run_once(trace, {}, warnings);
}

}  // namespace ti::shortcuts
