// Line charts as SVG.
#pragma once

#include <string>
#include <vector>

namespace ti::svg {

// Positions run from 0 to 1, rightwards and upwards.
struct Tick {
  double position = 0;
  std::string label;
};

struct Point {
  double x = 0;
  double y = 0;
  std::string tip;  // Shown over a dot.
};

struct Series {
  std::string name;         // For the legend, unless empty.
  std::vector<Point> line;  // Broken where `y` is NaN.
  std::vector<Point> dots;
  std::vector<Point> band;  // The outline of a shade behind the line.
};

struct Chart {
  std::string heading;
  std::string x_name;
  std::vector<Tick> x_ticks;  // In order.
  std::vector<Tick> y_ticks;
  std::vector<Series> series;
};

// One chart below the other.
std::string draw(const std::string& title, const std::vector<Chart>& charts);

}  // namespace ti::svg
