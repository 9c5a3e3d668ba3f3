#include "export/report/svg.h"

#include <fmt/core.h>

#include <cmath>
#include <pugixml.hpp>
#include <sstream>

#include "export/escaping.h"

namespace ti::svg {
namespace {

using Node = pugi::xml_node;
using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

constexpr double left = 90;
constexpr double top = 50;
constexpr double width = 620;
constexpr double height = 320;
constexpr double letter_width = 7.5;
constexpr double legend_row = 20;

// Lines differ in their dashes as well as in colour.
constexpr const char* colours[] = {"#2a62c9", "#d98200", "#1b2130", "#c2579d", "#3fa7d6"};
constexpr const char* dashes[] = {"none", "8 4", "2 3", "10 3 2 3"};

double x_of(double position) { return left + width * position; }
double y_of(double position) { return top + height * (1 - position); }
std::string number(double value) { return fmt::format("{:.1f}", value); }

Node add(Node parent, const char* name, Attributes attributes, const std::string& text = {}) {
  Node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) node.append_attribute(key) = value.c_str();
  if (!text.empty()) node.text() = plain_text(text).c_str();
  return node;
}

Node add_text(Node parent, double x, double y, const char* anchor, const std::string& text) {
  return add(parent, "text", {{"x", number(x)}, {"y", number(y)}, {"text-anchor", anchor}}, text);
}

void draw_axes(Node parent, const Chart& chart) {
  std::string grid;
  for (const Tick& tick : chart.y_ticks) {
    grid += fmt::format("M{} {:.1f}h{}", left, y_of(tick.position), width);
    add_text(parent, left - 8, y_of(tick.position) + 4, "end", tick.label);
  }
  double taken = -INFINITY;
  for (const Tick& tick : chart.x_ticks) {
    double x = x_of(tick.position);
    grid += fmt::format("M{:.1f} {}v{}", x, top, height);
    double half = letter_width * static_cast<double>(tick.label.size() + 1) / 2;
    if (x - half < taken) continue;
    add_text(parent, x, y_of(0) + 20, "middle", tick.label);
    taken = x + half;
  }
  add(parent, "path", {{"d", grid}, {"stroke", "#dde1e8"}});
  add_text(parent, x_of(0.5), y_of(0) + 42, "middle", chart.x_name);
}

// Gives its height.
double draw_chart(Node parent, const Chart& chart) {
  add_text(parent, left, 28, "start", chart.heading).append_attribute("font-size") = 16;
  draw_axes(parent, chart);
  double legend_y = y_of(0) + 50;
  for (size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    const char* colour = colours[i % std::size(colours)];
    std::string outline;
    for (const Point& point : series.band)
      outline += fmt::format("{:.1f},{:.1f} ", x_of(point.x), y_of(point.y));
    if (!outline.empty())
      add(parent, "polygon", {{"points", outline}, {"fill", colour}, {"opacity", "0.18"}});
    std::string path;
    char move = 'M';
    for (const Point& point : series.line) {
      if (!std::isnan(point.y)) path += fmt::format("{}{:.1f} {:.1f}", move, x_of(point.x), y_of(point.y));
      move = std::isnan(point.y) ? 'M' : 'L';
    }
    if (!series.name.empty()) {
      legend_y += legend_row;
      path += fmt::format("M{} {}h40", left, legend_y - 4);
      add_text(parent, left + 50, legend_y, "start", series.name);
    }
    add(parent, "path",
        {{"d", path},
         {"fill", "none"},
         {"stroke", colour},
         {"stroke-width", "2"},
         {"stroke-dasharray", dashes[i % std::size(dashes)]}});
    for (const Point& dot : series.dots) {
      Node circle =
          add(parent, "circle",
              {{"cx", number(x_of(dot.x))}, {"cy", number(y_of(dot.y))}, {"r", "3.5"}, {"fill", colour}});
      add(circle, "title", {}, dot.tip);
    }
  }
  return legend_y + 16;
}

}  // namespace

std::string draw(const std::string& title, const std::vector<Chart>& charts) {
  pugi::xml_document document;
  Node root = add(document, "svg",
                  {{"xmlns", "http://www.w3.org/2000/svg"},
                   {"role", "img"},
                   {"font-family", "sans-serif"},
                   {"font-size", "13"},
                   {"fill", "#1b2130"}});
  add(root, "title", {}, title);
  add(root, "rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "#fff"}});
  double bottom = 0;
  for (const Chart& chart : charts)
    bottom += draw_chart(add(root, "g", {{"transform", fmt::format("translate(0 {})", bottom)}}), chart);
  double right = x_of(1) + 40;
  root.append_attribute("width") = right;
  root.append_attribute("height") = bottom;
  root.append_attribute("viewBox") = fmt::format("0 0 {} {}", right, bottom).c_str();
  std::ostringstream text;
  root.print(text, "");
  return text.str();
}

}  // namespace ti::svg
