#include "analysis/calibration/calibration.h"

#include <fmt/core.h>

#include <algorithm>

namespace ti::calibration {
namespace {

constexpr double tolerable_noise = 0.1;
constexpr double least_share_of_cores = 0.85;
constexpr double least_efficiency = 0.5;

std::optional<PathFit> fit_if_measured(const std::optional<PathMeasurements>& path, const char* where,
                                       bool one_machine, std::vector<std::string>& doubts) {
  if (!path) return std::nullopt;
  if (double noise = noise_of(*path); noise > tolerable_noise)
    doubts.push_back(
        fmt::format("repeats of one measurement {} typically differ by {:.0f}%", where, 100 * noise));
  return fit_path(*path, one_machine);
}

// Ranks that take turns on a core pay for each switch, on top of what a pair with two cores pays.
double crowded_overhead(const PathMeasurements& path, const Protocol& protocol, double share_of_core) {
  double alone = protocol.isend_overhead.at(0) + protocol.send_tail + protocol.recv_overhead.at(0);
  if (path.rotation.empty() || alone <= 0) return 1;
  return std::max(path.rotation.begin()->second.seconds() * share_of_core / alone, 1.0);
}

}  // namespace

Calibration calibrate(Measurements measured) {
  Calibration result;
  result.host = fit_if_measured(measured.host, "within a node", false, result.doubts);
  result.network = fit_if_measured(measured.network, "between nodes", measured.one_machine, result.doubts);
  double expected =
      std::min<double>(measured.ranks, measured.cores * (measured.one_machine ? 1.0 : measured.nodes));
  if (measured.busy_cores < least_share_of_cores * expected)
    result.doubts.push_back(fmt::format("the ranks got {:.1f} of {} cores", measured.busy_cores, expected));
  double even_share = expected / measured.ranks;
  result.waiting_holds_core =
      even_share < 1 && measured.lone_share > 0 && measured.lone_share < (1 + even_share) / 2;
  if (even_share < 1) {
    // Where waiting ranks spin, their time slices drown what the steps are to show.
    if (!result.waiting_holds_core && measured.lockstep_cores > 0)
      result.crowded_efficiency = std::clamp(measured.lockstep_cores / expected, least_efficiency, 1.0);
    double share = even_share * result.crowded_efficiency;
    result.crowded_overhead = result.network
                                  ? crowded_overhead(*measured.network, result.network->protocol, share)
                                  : crowded_overhead(*measured.host, result.host->protocol, share);
  }
  result.measured = std::move(measured);
  return result;
}

}  // namespace ti::calibration
