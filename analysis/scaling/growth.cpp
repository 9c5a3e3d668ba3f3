#include "analysis/scaling/growth.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "replay/replay.h"
#include "scale/laws/law.h"

namespace ti::scaling {
namespace {

class LineTimer final : public Observer {
 public:
  LineTimer(Rank ranks, const scale::Sites& sites) : times{ranks}, sites_(sites), began_(ranks) {}

  void action_began(Rank rank, uint64_t /*index*/, const Action& /*action*/, double time) override {
    began_[rank] = time;
  }

  void action_ended(Rank rank, uint64_t /*index*/, const Action& action, double time) override {
    double seconds = (time - began_[rank]) / times.ranks;
    if (!is_call(action)) {
      times.compute += seconds;
      return;
    }
    LineTimes::Line*& line = lines_[{action.site, call_name(action).data()}];
    if (line == nullptr) {
      line = &times.lines[sites_.name_of(action)];
      line->site = action.site != nullptr ? *action.site : Site();
      line->site.call = call_name(action);
    }
    line->seconds += seconds;
  }

  LineTimes times;

 private:
  const scale::Sites& sites_;
  std::vector<double> began_;
  std::map<std::pair<const Site*, const char*>, LineTimes::Line*> lines_;
};

double seconds_in(const LineTimes& times, const std::string& name) {
  auto line = times.lines.find(name);
  return line != times.lines.end() ? line->second.seconds : 0;
}

double share_in(const LineTimes& times, const std::string& name) {
  double all = times.compute;
  for (const auto& [other, line] : times.lines) all += line.seconds;
  return all > 0 ? seconds_in(times, name) / all : 0;
}

scale::Setting on_a_line(double ranks) { return {{1, {static_cast<Rank>(ranks), 1, 1, 1}}}; }

// Of the last few, as small runs may fit in one node.
template <class Seconds>
scale::Law law_of(const std::vector<LineTimes>& times, Seconds seconds) {
  constexpr size_t few = 5;
  std::vector<scale::Sample> samples;
  for (const LineTimes& at : std::span(times).last(std::min(few, times.size())))
    samples.push_back({on_a_line(at.ranks), seconds(at)});
  return {samples, {.noise = 0.05}};
}

// Between two replays, or by the laws up to 16 times the ranks of the last.
std::optional<double> crossing_of(const std::vector<LineTimes>& times, const std::string& name,
                                  const scale::Law& law) {
  std::vector<std::pair<double, double>> ratios;
  for (const LineTimes& at : times) ratios.emplace_back(at.ranks, seconds_in(at, name) / at.compute);
  scale::Law compute = law_of(times, [](const LineTimes& at) { return at.compute; });
  for (double more : {2, 4, 8, 16}) {
    scale::Setting setting = on_a_line(more * times.back().ranks);
    ratios.emplace_back(setting.grid.ranks(),
                        law.anchored_at(setting).value / compute.anchored_at(setting).value);
  }
  // The last time, as a noisy recording may cross and come back.
  for (size_t i = ratios.size() - 1; i > 0 && ratios[i].second >= 1; --i) {
    auto [ranks, ratio] = ratios[i - 1];
    if (ratio > 0 && ratio < 1)
      return ranks * std::pow(ratios[i].first / ranks, -std::log(ratio) / std::log(ratios[i].second / ratio));
  }
  return std::nullopt;
}

}  // namespace

LineTimes time_lines(const Trace& trace, const scale::Sites& sites, const Scenario& scenario,
                     Warnings& warnings) {
  LineTimer timer(trace.info().ranks, sites);
  replay(trace, scenario, warnings, {.observer = &timer});
  return std::move(timer.times);
}

std::string GrowingLine::text() const {
  std::string text = fmt::format("{} {}, takes {:.0f}% on {} ranks", name,
                                 law.empty() ? "gains on compute" : "grows as " + law, 100 * share, ranks);
  if (!passes_compute_at) return text + ".";
  double unit = std::pow(10, std::max(0.0, std::floor(std::log10(*passes_compute_at)) - 1));
  return fmt::format("{}, and passes compute at about {:.0f} ranks.", text,
                     std::round(*passes_compute_at / unit) * unit);
}

std::vector<GrowingLine> fastest_growing(std::vector<LineTimes> times) {
  constexpr size_t most_lines = 3;
  constexpr double least_gain = 0.005;
  std::ranges::sort(times, {}, &LineTimes::ranks);
  times.erase(std::ranges::unique(times, {}, &LineTimes::ranks).begin(), times.end());
  std::vector<GrowingLine> lines;
  if (times.size() < 2) return lines;
  auto gain_of = [&](const GrowingLine& line) { return line.share - share_in(times.front(), line.name); };
  for (const auto& [name, timed] : times.back().lines) {
    GrowingLine line{
        .name = name, .site = timed.site, .ranks = times.back().ranks, .share = share_in(times.back(), name)};
    if (gain_of(line) > least_gain) lines.push_back(line);
  }
  std::ranges::sort(lines, std::greater(), gain_of);
  lines.resize(std::min(lines.size(), most_lines));
  for (GrowingLine& line : lines) {
    scale::Law law = law_of(times, [&](const LineTimes& at) { return seconds_in(at, line.name); });
    line.law = law.growth();
    line.passes_compute_at = crossing_of(times, line.name, law);
  }
  return lines;
}

}  // namespace ti::scaling
