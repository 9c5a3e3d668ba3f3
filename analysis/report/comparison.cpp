// An edit moves lines, and a copy renames files. So calls are paired by ever looser keys. Where both runs
// have as many calls with one key, they pair up in the order of their lines.

#include "analysis/report/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace ti::report {
namespace {

using PairingKey = std::pair<std::string, std::vector<Frame>>;

struct Likeness {
  bool callers;
  bool files;
  bool lines;
};
constexpr Likeness likenesses[] = {{true, true, false},
                                   {true, true, true},
                                   {true, false, false},
                                   {false, true, true},
                                   {false, false, false}};

PairingKey pairing_key(const Place& place, const Likeness& likeness) {
  PairingKey key{place.call, {}};
  for (size_t i = 0; i <= (likeness.callers ? place.callers.size() : 0); ++i) {
    Frame frame = place.frame(i);
    key.second.push_back({likeness.files ? frame.file : "", likeness.lines ? frame.line : 0, frame.function});
  }
  return key;
}

std::vector<LineChange::Side> sides_of(const Explanation& run) {
  std::vector<LineChange::Side> sides;
  auto ranks = static_cast<double>(run.ranks.size());
  for (PlaceId place = 0; place < run.lines.size(); ++place) {
    auto [compute, transfer, waiting] = run.lines[place].time;
    PlaceId work = run.lines[place].work;
    if (run.lines[place].calls > 0 || compute + transfer + waiting > 0)
      sides.push_back({run.places[place],
                       {compute / ranks, transfer / ranks, waiting / ranks},
                       run.lines[place].calls,
                       work != Places::unknown_work ? std::optional(run.places[work]) : std::nullopt});
  }
  std::ranges::sort(sides, {}, [](const auto& side) {
    return std::tie(side.place.file, side.place.line, side.place.call, side.place.callers);
  });
  return sides;
}

}  // namespace

TimeSplit LineChange::change() const {
  TimeSplit from = before ? before->mean : TimeSplit();
  TimeSplit to = after ? after->mean : TimeSplit();
  return {to.compute - from.compute, to.transfer - from.transfer, to.waiting - from.waiting};
}

double LineChange::total_change() const { return total_of(change()); }

double Comparison::slowdown() const { return time_after == time_before ? 0 : time_after / time_before - 1; }

Comparison compare(const Explanation& before, const Explanation& after) {
  Comparison comparison{before.prediction.simulated_time, after.prediction.simulated_time};
  std::array unpaired = {sides_of(before), sides_of(after)};
  for (const Likeness& likeness : likenesses) {
    std::map<PairingKey, decltype(unpaired)> groups;
    for (size_t run : {0, 1})
      for (LineChange::Side& side : std::exchange(unpaired[run], {}))
        groups[pairing_key(side.place, likeness)][run].push_back(std::move(side));
    for (const auto& [key, group] : groups) {
      if (group[0].size() == group[1].size())
        for (size_t i = 0; i < group[0].size(); ++i) comparison.lines.push_back({group[0][i], group[1][i]});
      else
        for (size_t run : {0, 1}) std::ranges::copy(group[run], std::back_inserter(unpaired[run]));
    }
  }
  for (const LineChange::Side& side : unpaired[0]) comparison.lines.push_back({.before = side});
  for (const LineChange::Side& side : unpaired[1]) comparison.lines.push_back({.after = side});

  std::ranges::sort(comparison.lines, {}, [](const LineChange& line) {
    const Place& place = (line.after ? line.after : line.before)->place;
    return std::pair(-std::abs(line.total_change()),
                     std::tie(place.file, place.line, place.call, place.callers));
  });
  return comparison;
}

double Comparison::seconds_of_noise() const {
  double exposed = 0;
  for (const LineChange& line : lines)
    if (line.before) exposed += line.before->mean.compute + line.before->mean.waiting;
  return noise * exposed;
}

bool Comparison::is_within_noise() const {
  return noise > 0 && std::abs(time_after - time_before) <= seconds_of_noise();
}

double noise_between(const TraceInfo& before, const TraceInfo& after) {
  if (!before.estimate || !after.estimate) return 0;
  constexpr double same_work = 0.005;
  double work = std::max(before.estimate->work, after.estimate->work);
  bool are_counted = before.counted_work && after.counted_work;
  double noise = before.estimate->noise + after.estimate->noise;
  if (!are_counted || std::abs(before.estimate->work - after.estimate->work) <= same_work * work)
    return noise;
  return noise * std::max(before.estimate->timed_share, after.estimate->timed_share);
}

}  // namespace ti::report
