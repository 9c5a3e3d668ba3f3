#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/calibration/comparison.h"
#include "support/units.h"

namespace ti::calibration {
namespace {

constexpr int panel_width = 760;
constexpr int panel_height = 440;
constexpr double left = 70;
constexpr double right = panel_width - 30;
constexpr double top = 50;
constexpr double bottom = panel_height - 55;

// Logarithmic, over whole powers of ten.
struct Axis {
  int first_decade;
  int last_decade;
  double start;
  double end;

  double at(double value) const {
    double decades = std::log10(std::max(value, std::pow(10.0, first_decade))) - first_decade;
    return std::lerp(start, end, decades / (last_decade - first_decade));
  }
};

std::string text(double x, double y, const char* anchor, const std::string& words) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, words);
}

std::string grid(const Axis& sizes, const Axis& times) {
  std::string svg;
  for (int decade = sizes.first_decade; decade <= sizes.last_decade; ++decade) {
    double bytes = std::pow(10.0, decade);
    svg += fmt::format("<path d='M{:.1f} {}V{}' stroke='#ddd'/>\n", sizes.at(bytes), top, bottom);
    svg += text(sizes.at(bytes), bottom + 18, "middle", decade == 0 ? "0" : format_bytes(bytes));
  }
  for (int decade = times.first_decade; decade <= times.last_decade; ++decade) {
    double seconds = std::pow(10.0, decade);
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>\n", left, times.at(seconds), right);
    svg += text(left - 8, times.at(seconds) + 4, "end", format_seconds(seconds));
  }
  return svg + text((left + right) / 2, bottom + 40, "middle", "message size");
}

std::string draw(const Series& series, const Axis& sizes, const Axis& times, const char* colour,
                 double legend_y) {
  std::string svg =
      fmt::format("<g fill='{0}'><polyline fill='none' stroke='{0}' stroke-width='1.5' points='", colour);
  for (const Series::Point& point : series.modelled)
    svg += fmt::format("{:.1f},{:.1f} ", sizes.at(point.bytes), times.at(point.seconds));
  svg += "'/>\n";
  for (const Series::Point& point : series.measured)
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3'><title>{:.0f} bytes: {}</title></circle>\n",
                       sizes.at(point.bytes), times.at(point.seconds), point.bytes,
                       format_seconds(point.seconds));
  return svg +
         text(left + 12, legend_y, "start",
              fmt::format("{}: median error {:.1f}%", series.name, 100 * series.median_error)) +
         "</g>\n";
}

std::string panel(const Comparison& comparison) {
  double shortest = INFINITY;
  double longest = 0;
  for (const Series* series : {&comparison.ping_pong, &comparison.exchange})
    for (const auto* points : {&series->measured, &series->modelled})
      for (const Series::Point& point : *points) {
        shortest = std::min(shortest, point.seconds);
        longest = std::max(longest, point.seconds);
      }
  auto decade_below = [](double value) { return static_cast<int>(std::floor(std::log10(value))); };
  Axis sizes{0, decade_below(comparison.ping_pong.measured.back().bytes) + 1, left, right};
  Axis times{decade_below(shortest), decade_below(longest) + 1, bottom, top};
  return "<g font-size='16' font-weight='bold'>" + text(left, 30, "start", comparison.path) + "</g>" +
         text(right, 30, "end", "dots are measured; lines are replayed on the platform") +
         grid(sizes, times) + draw(comparison.exchange, sizes, times, "#c4500a", top + 20) +
         draw(comparison.ping_pong, sizes, times, "#1668b3", top + 38);
}

}  // namespace

std::string plot_svg(const std::vector<Comparison>& comparisons) {
  std::string svg = fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' "
      "font-size='13'>\n"
      "<title>Time of a message by its size, measured and modelled</title>\n"
      "<rect width='100%' height='100%' fill='white'/>\n",
      panel_width, panel_height * comparisons.size());
  for (size_t i = 0; i < comparisons.size(); ++i)
    svg += fmt::format("<g transform='translate(0 {})'>\n{}</g>\n", panel_height * i, panel(comparisons[i]));
  return svg + "</svg>\n";
}

}  // namespace ti::calibration
