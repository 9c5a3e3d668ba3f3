#include "analysis/calibration/measurements.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/limits.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::calibration {
namespace {

using Words = std::vector<std::string_view>;

const std::map<std::string_view, Curve PathMeasurements::*> curves = {
    {"ping-pong", &PathMeasurements::ping_pong},
    {"train", &PathMeasurements::train},
    {"exchange", &PathMeasurements::exchange},
    {"send", &PathMeasurements::send},
    {"isend", &PathMeasurements::isend},
    {"recv", &PathMeasurements::recv},
    {"answered", &PathMeasurements::answered},
    {"answered-after-rest", &PathMeasurements::answered_after_rest},
    {"interrupted", &PathMeasurements::interrupted},
    {"receiver-leaves", &PathMeasurements::receiver_leaves},
    {"after-send", &PathMeasurements::after_send},
    {"receiver-away", &PathMeasurements::receiver_away},
    {"sender-away", &PathMeasurements::sender_away},
    {"fan-out", &PathMeasurements::fan_out},
    {"rotation", &PathMeasurements::rotation},
    {"crowd", &PathMeasurements::crowd}};

[[noreturn]] void refuse(const std::string& cause) {
  throw InputError("the benchmark's output is damaged: " + cause);
}

double number_within(std::string_view word, double least, double most) {
  double number = parse_number(word);
  if (number < least || number > most) refuse(fmt::format("{} is out of range", word));
  return number;
}

void read_path_line(const Words& words, PathMeasurements& path) {
  constexpr double most = 1 << 30;
  if (words.size() == 3 && words[1] == "eager-limit") {
    path.eager_limit = static_cast<int64_t>(number_within(words[2], -1, most));
    return;
  }
  auto curve = words.size() == 5 ? curves.find(words[1]) : curves.end();
  if (curve == curves.end()) refuse("a line is cut short");
  Timing& timing = (path.*curve->second)[static_cast<int64_t>(number_within(words[2], 0, most))];
  timing.participants = static_cast<int>(number_within(words[3], 1, most));
  timing.rounds.push_back(std::max(number_within(words[4], 0, most), 1e-10));
}

void check_complete(const PathMeasurements& path) {
  bool complete = path.ping_pong.contains(0) && path.ping_pong.rbegin()->first > long_message &&
                  path.answered_after_rest.contains(0);
  for (const auto& [bytes, timing] : path.ping_pong)
    complete = complete && path.train.contains(bytes) && path.train.at(bytes).participants > 1 &&
               path.exchange.contains(bytes) &&
               (bytes > path.eager_limit ||
                (path.send.contains(bytes) && path.isend.contains(bytes) && path.recv.contains(bytes)));
  for (const auto& [bytes, timing] : path.answered)
    complete = complete && path.answered_after_rest.contains(bytes);
  for (const auto& [bytes, timing] : path.crowd) complete = complete && path.exchange.contains(bytes);
  if (!complete) refuse("measurements are missing");
}

}  // namespace

double median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

double Timing::spread() const {
  std::vector<double> sorted = rounds;
  std::ranges::sort(sorted);
  size_t quarter = sorted.size() / 4;
  return (sorted[sorted.size() - 1 - quarter] - sorted[quarter]) / seconds();
}

Measurements parse_measurements(std::string_view output) {
  Measurements result;
  std::map<std::string_view, std::vector<double>> figures;
  int ends = 0;
  for (std::string_view line : split(output, '\n')) {
    // A launcher may put the rank before each line.
    size_t mark = line.find(probe_mark);
    if (mark == std::string_view::npos) continue;
    Words words = split(line.substr(mark + probe_mark.size()), ' ');
    if (words[0] == "host" || words[0] == "network") {
      std::optional<PathMeasurements>& path = words[0] == "host" ? result.host : result.network;
      read_path_line(words, path ? *path : path.emplace());
    } else if (words[0] == "end") {
      ++ends;
    } else if (words.size() != 2) {
      refuse("a line is cut short");
    } else if (words[0] == "library") {
      result.library = words[1];
    } else {
      figures[words[0]].push_back(number_within(words[1], 0, 1e18));
    }
  }
  if (ends == 0) throw InputError("the benchmark did not run to its end");
  if (ends > 1)
    throw InputError(
        fmt::format("the launcher started {} separate copies of the benchmark for {}; name the "
                    "launcher's own library with --mpi",
                    ends, result.library));
  if (!result.host && !result.network)
    throw InputError("calibration needs two ranks or more, as with 'mpirun -n 2'");

  auto count = [&](std::string_view name) {
    double value = median(figures[name]);
    if (value < 1 || value > max_hosts) refuse(fmt::format("'{}' is missing", name));
    return static_cast<int>(value);
  };
  result.ranks = count("ranks");
  result.nodes = count("nodes");
  result.ranks_per_node = count("ranks-per-node");
  result.cores = count("cores");
  result.one_machine = median(figures["one-machine"]) != 0;
  result.connect_time = median(figures["connect-time"]);
  result.work_rate = median(figures["work-rate"]);
  result.jitter = std::min(0.99, median(figures["jitter"]));
  result.reduce_rate = median(figures["reduce-rate"]);
  result.copy_rate = median(figures["copy-rate"]);
  result.busy_cores = median(figures["busy-cores"]);
  result.lone_share = median(figures["lone-share"]);
  result.lockstep_cores = median(figures["lockstep-cores"]);
  if (result.host) check_complete(*result.host);
  if (result.network) check_complete(*result.network);
  return result;
}

}  // namespace ti::calibration
