#include "export/report/plots.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "export/report/svg.h"
#include "support/units.h"

namespace ti {
namespace {

// Numbers lie on a logarithmic scale if they span a factor of ten, and names are evenly spaced.
std::vector<double> positions_on(const report::Axis& axis) {
  std::vector<double> positions;
  for (const auto& value : axis.values)
    positions.push_back(value.number.value_or(static_cast<double>(positions.size())));
  if (auto [least, most] = std::ranges::minmax(positions); least > 0 && most >= 10 * least)
    for (double& position : positions) position = std::log(position);
  auto [least, most] = std::ranges::minmax(positions);
  for (double& position : positions)
    position = most > least ? 0.05 + 0.9 * (position - least) / (most - least) : 0.5;
  return positions;
}

// From zero to a round time, which it gives.
double add_time_ticks(svg::Chart& chart, double longest) {
  double step = std::pow(10, std::floor(std::log10(longest)) - 1);
  for (double factor : {2.0, 2.5, 2.0, 2.0})
    if (longest / step > 6) step *= factor;
  double ticks = std::ceil(longest / step);
  for (int tick = 0; tick <= ticks; ++tick)
    chart.y_ticks.push_back({tick / ticks, format_seconds(step * tick)});
  return step * ticks;
}

std::string name_series(const report::Sweep& sweep, const report::SweepPoint& point) {
  std::string name;
  for (size_t i = 1; i < sweep.axes.size(); ++i)
    name += fmt::format("{}{} {}", i > 1 ? ", " : "", sweep.axes[i].name,
                        sweep.axes[i].values[point.choices[i]].label);
  return name;
}

// A logarithmic scale over the whole powers of ten around some values.
class Decades {
 public:
  Decades(double least, double most)
      : first_(std::floor(std::log10(least))), last_(std::floor(std::log10(most)) + 1) {}

  double position_of(double value) const {
    return std::max(std::log10(value) - first_, 0.0) / (last_ - first_);
  }

  std::vector<svg::Tick> ticks(std::string (*format)(double)) const {
    std::vector<svg::Tick> ticks;
    for (int i = 0; i <= last_ - first_; ++i)
      ticks.push_back({i / (last_ - first_), format(std::pow(10, first_ + i))});
    return ticks;
  }

 private:
  double first_;
  double last_;
};

svg::Chart chart_of(const calibration::Comparison& comparison) {
  using calibration::Series;
  std::vector<double> seconds;
  for (const Series* series : {&comparison.ping_pong, &comparison.exchange})
    for (const auto* points : {&series->measured, &series->modelled})
      for (const Series::Point& point : *points) seconds.push_back(point.seconds);
  Decades sizes(1, comparison.ping_pong.measured.back().bytes);
  Decades times(std::ranges::min(seconds), std::ranges::max(seconds));
  auto place = [&](const Series::Point& point) {
    return svg::Point{sizes.position_of(point.bytes), times.position_of(point.seconds),
                      fmt::format("{:.0f} bytes: {}", point.bytes, format_seconds(point.seconds))};
  };

  svg::Chart chart{comparison.path + ": dots are measured, lines replayed on the platform", "message size",
                   sizes.ticks(format_bytes), times.ticks(format_seconds)};
  chart.x_ticks[0].label = "0";
  for (const Series* series : {&comparison.ping_pong, &comparison.exchange}) {
    svg::Series& drawn = chart.series.emplace_back();
    drawn.name = fmt::format("{}: median error {:.1f}%", series->name, 100 * series->median_error);
    std::ranges::transform(series->modelled, std::back_inserter(drawn.line), place);
    std::ranges::transform(series->measured, std::back_inserter(drawn.dots), place);
  }
  return chart;
}

}  // namespace

std::string sweep_as_svg(const report::Sweep& sweep, const std::string& trace) {
  const report::Axis& axis = sweep.axes[0];
  std::vector<double> positions = positions_on(axis);
  std::vector<size_t> order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return positions[i]; });

  svg::Chart chart{"Predicted time of " + trace, axis.name};
  double longest = 1e-9;
  for (const report::SweepPoint& point : sweep.points) longest = std::max(longest, point.simulated_time);
  double top = add_time_ticks(chart, longest);
  for (size_t i : order) {
    const auto& [label, number] = axis.values[i];
    chart.x_ticks.push_back({positions[i], number ? label : label.substr(label.rfind('/') + 1)});
  }
  size_t lines = sweep.points.size() / positions.size();
  for (size_t line = 0; line < lines; ++line) {
    svg::Series& series = chart.series.emplace_back();
    series.name = name_series(sweep, sweep.points[line]);
    for (size_t i : order) {
      const report::SweepPoint& point = sweep.points[i * lines + line];
      series.line.push_back({positions[i], point.fault.empty() ? point.simulated_time / top : NAN,
                             format_seconds(point.simulated_time)});
      if (point.fault.empty()) series.dots.push_back(series.line.back());
    }
  }
  return svg::draw(chart.heading, {chart});
}

std::string scaling_as_svg(const scaling::Study& study) {
  std::vector<scaling::Point> points = study.curve();
  auto ideal_of = [](const scaling::Point& point) { return point.simulated_time * point.efficiency; };
  double shortest = INFINITY;
  double longest = 1e-9;
  report::Axis ranks;
  for (const scaling::Point& point : points) {
    shortest = std::min({shortest, point.simulated_time, ideal_of(point)});
    longest = std::max(longest, point.high);
    ranks.values.push_back({std::to_string(point.ranks), point.ranks});
  }
  std::vector<double> positions = positions_on(ranks);
  svg::Chart chart{study.is_strong ? "Strong scaling: predicted time" : "Weak scaling: predicted time",
                   "ranks"};
  Decades decades(std::max(shortest, 1e-9), longest);
  bool is_wide = longest > 10 * shortest;
  double top = is_wide ? 0 : add_time_ticks(chart, longest);
  if (is_wide) chart.y_ticks = decades.ticks(format_seconds);
  chart.series = {{"time, with its range; dots are recordings"}, {"ideal"}, {"compute alone"}};
  for (size_t i = 0; const scaling::Point& point : points) {
    double x = positions[i++];
    auto at = [&](double seconds) {
      return svg::Point{x, is_wide ? decades.position_of(seconds) : seconds / top, format_seconds(seconds)};
    };
    chart.x_ticks.push_back({x, std::to_string(point.ranks)});
    svg::Series& time = chart.series[0];
    time.line.push_back(at(point.simulated_time));
    time.band.insert(time.band.begin(), at(point.low));
    time.band.push_back(at(point.high));
    if (point.is_recorded) time.dots.push_back(time.line.back());
    chart.series[1].line.push_back(at(ideal_of(point)));
    chart.series[2].line.push_back(at(point.mean.compute));
  }
  return svg::draw("Predicted scaling", {chart});
}

std::string calibration_as_svg(const std::vector<calibration::Comparison>& comparisons) {
  std::vector<svg::Chart> charts;
  std::ranges::transform(comparisons, std::back_inserter(charts), chart_of);
  return svg::draw("Time of a message by its size, measured and modelled", charts);
}

}  // namespace ti
