#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "export/escaping.h"
#include "export/report/study_files.h"
#include "support/units.h"

namespace ti {
namespace {

constexpr double plot_left = 90;
constexpr double plot_top = 50;
constexpr double plot_width = 620;
constexpr double plot_height = 320;
constexpr double plot_bottom = plot_top + plot_height;
constexpr double letter_width = 7.5;
constexpr double legend_row = 20;

// Lines differ in their dashes as well as in colour.
constexpr const char* line_colours[] = {"#2a62c9", "#d98200", "#1b2130", "#c2579d", "#3fa7d6"};
constexpr const char* line_dashes[] = {"none", "8 4", "2 3", "10 3 2 3"};

std::string svg_text(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     escaped_for_xml(text));
}

std::string svg_rule(double x0, double y0, double x1, double y1) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"#dde1e8\"/>\n", x0, y0, x1, y1);
}

// Numbers lie on a logarithmic scale if they span a factor of ten, and names are evenly spaced.
std::vector<double> positions_on(const report::Axis& axis) {
  std::vector<double> positions;
  for (const auto& value : axis.values)
    positions.push_back(value.number.value_or(static_cast<double>(positions.size())));
  if (auto [least, most] = std::ranges::minmax(positions); least > 0 && most >= 10 * least)
    for (double& position : positions) position = std::log(position);
  auto [least, most] = std::ranges::minmax(positions);
  for (double& position : positions)
    position =
        plot_left + plot_width * (most > least ? 0.05 + 0.9 * (position - least) / (most - least) : 0.5);
  return positions;
}

std::string draw_parameter_axis(const report::Axis& axis, const std::vector<double>& positions,
                                const std::vector<size_t>& order) {
  std::string svg = svg_text(plot_left + plot_width / 2, plot_bottom + 42, "middle", axis.name);
  double taken = 0;
  for (size_t i : order) {
    std::string_view label = axis.values[i].label;
    if (!axis.values[i].number) label.remove_prefix(label.find_last_of('/') + 1);
    double half = letter_width * static_cast<double>(label.size() + 1) / 2;
    svg += svg_rule(positions[i], plot_top, positions[i], plot_bottom);
    if (taken > 0 && positions[i] - half < taken) continue;
    svg += svg_text(positions[i], plot_bottom + 20, "middle", label);
    taken = positions[i] + half;
  }
  return svg;
}

// Sets `top` to the time at its end.
std::string draw_time_axis(const report::Sweep& sweep, double& top) {
  double longest = 1e-9;
  for (const report::SweepPoint& point : sweep.points) longest = std::max(longest, point.simulated_time);
  double step = std::pow(10, std::floor(std::log10(longest)) - 1);
  for (double factor : {2.0, 2.5, 2.0, 2.0})
    if (longest / step > 6) step *= factor;
  auto ticks = static_cast<int>(std::ceil(longest / step));
  top = step * ticks;
  std::string svg;
  for (int tick = 0; tick <= ticks; ++tick) {
    double y = plot_bottom - plot_height * tick / ticks;
    svg += svg_rule(plot_left, y, plot_left + plot_width, y) +
           svg_text(plot_left - 8, y + 4, "end", format_seconds(step * tick));
  }
  return svg;
}

std::string name_series(const report::Sweep& sweep, const report::SweepPoint& point) {
  std::string name;
  for (size_t i = 1; i < sweep.axes.size(); ++i)
    name += fmt::format("{}{} {}", i > 1 ? ", " : "", sweep.axes[i].name,
                        sweep.axes[i].values[point.choices[i]].label);
  return name;
}

}  // namespace

std::string sweep_as_svg(const report::Sweep& sweep, const std::string& title) {
  const report::Axis& axis = sweep.axes[0];
  std::vector<double> positions = positions_on(axis);
  std::vector<size_t> order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return positions[i]; });
  double top = 0;
  std::string svg = draw_time_axis(sweep, top) + draw_parameter_axis(axis, positions, order);

  size_t lines = sweep.points.size() / positions.size();
  double legend_y = plot_bottom + 50;
  for (size_t line = 0; line < lines; ++line) {
    const char* colour = line_colours[line % std::size(line_colours)];
    std::string path;
    bool connects = false;
    for (size_t i : order) {
      const report::SweepPoint& point = sweep.points[i * lines + line];
      double y = plot_bottom - plot_height * point.simulated_time / top;
      if (point.fault.empty()) {
        path += fmt::format("{}{:.1f} {:.1f}", connects ? 'L' : 'M', positions[i], y);
        svg += fmt::format(
            "<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3.5\" fill=\"{}\"><title>{}</title></circle>\n",
            positions[i], y, colour, format_seconds(point.simulated_time));
      }
      connects = point.fault.empty();
    }
    if (lines > 1) {
      legend_y += legend_row;
      path += fmt::format("M{} {}h40", plot_left, legend_y - 4);
      svg += svg_text(plot_left + 50, legend_y, "start", name_series(sweep, sweep.points[line]));
    }
    svg += fmt::format(
        "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\" stroke-dasharray=\"{}\"/>\n", path,
        colour, line_dashes[line % std::size(line_dashes)]);
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "role=\"img\" "
      "font-family=\"sans-serif\" font-size=\"13\" fill=\"#1b2130\">\n<title>{2}</title>\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n<text x=\"{3}\" y=\"28\" "
      "font-size=\"16\">{2}</text>\n{4}</svg>\n",
      plot_left + plot_width + 40, legend_y + 16, escaped_for_xml(title), plot_left, svg);
}

}  // namespace ti
