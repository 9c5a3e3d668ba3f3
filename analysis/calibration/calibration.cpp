#include "analysis/calibration/calibration.h"

#include <fmt/core.h>

#include <algorithm>

namespace ti::calibration {
namespace {

constexpr double tolerable_noise = 0.1;
constexpr double least_share_of_cores = 0.85;

std::optional<PathFit> fit_if_measured(const std::optional<PathMeasurements>& path, const char* where,
                                       std::vector<std::string>& doubts) {
  if (!path) return std::nullopt;
  if (double noise = noise_of(*path); noise > tolerable_noise)
    doubts.push_back(
        fmt::format("repeats of one measurement {} typically differ by {:.0f}%", where, 100 * noise));
  return fit_path(*path);
}

}  // namespace

Calibration calibrate(Measurements measured) {
  Calibration result;
  result.host = fit_if_measured(measured.host, "within a node", result.doubts);
  result.network = fit_if_measured(measured.network, "between nodes", result.doubts);
  double expected =
      std::min<double>(measured.ranks, measured.cores * (measured.one_machine ? 1.0 : measured.nodes));
  if (measured.busy_cores < least_share_of_cores * expected)
    result.doubts.push_back(fmt::format("the ranks got {:.1f} of {} cores", measured.busy_cores, expected));
  double even_share = expected / measured.ranks;
  result.waiting_holds_core =
      even_share < 1 && measured.lone_share > 0 && measured.lone_share < (1 + even_share) / 2;
  result.measured = std::move(measured);
  return result;
}

}  // namespace ti::calibration
