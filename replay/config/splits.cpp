#include "replay/config/splits.h"

#include <algorithm>
#include <cmath>

namespace ti::config {
namespace {

constexpr double table_tolerance = 0.03;

SizeCosts interpolated(const std::vector<Split>& splits, double Split::* overhead, int64_t eager_limit) {
  SizeCosts costs;
  for (size_t i = 0; i < splits.size(); ++i) {
    const Split& here = splits[i];
    if (here.bytes > static_cast<double>(eager_limit)) {
      costs.steps.push_back({std::max<double>(eager_limit, 0), here.*overhead});
      break;
    }
    if (i + 1 == splits.size() || here.bytes == static_cast<double>(eager_limit)) continue;
    double slope = (splits[i + 1].*overhead - here.*overhead) / (splits[i + 1].bytes - here.bytes);
    costs.steps.push_back({here.bytes, here.*overhead - slope * here.bytes, slope});
  }
  return costs;
}

// Adds sizes between the measured ones, so that a step can end anywhere.
std::vector<Split> refined(const std::vector<Split>& splits) {
  constexpr int parts = 8;
  std::vector<Split> fine;
  for (size_t i = 0; i + 1 < splits.size(); ++i) {
    const Split& low = splits[i];
    const Split& high = splits[i + 1];
    for (int part = 0; part < parts; ++part) {
      double bytes = std::floor(std::lerp(low.bytes, high.bytes, static_cast<double>(part) / parts));
      if (!fine.empty() && fine.back().bytes == bytes) continue;
      double share = (bytes - low.bytes) / (high.bytes - low.bytes);
      auto between = [&](double Split::* field) { return std::lerp(low.*field, high.*field, share); };
      fine.push_back({bytes, between(&Split::send), 0, between(&Split::recv), between(&Split::latency),
                      between(&Split::wire)});
    }
  }
  fine.push_back(splits.back());
  return fine;
}

}  // namespace

void shrink_overheads(Split& split, double available) {
  double total = split.send + split.recv;
  if (total <= available) return;
  for (double* overhead : {&split.send, &split.isend, &split.recv}) *overhead *= available / total;
}

Protocol protocol_with_overheads(const std::vector<Split>& splits, int64_t eager_limit, int64_t envelope) {
  Protocol protocol{.envelope = envelope,
                    .send_overhead = interpolated(splits, &Split::send, eager_limit),
                    .isend_overhead = interpolated(splits, &Split::isend, eager_limit),
                    .recv_overhead = interpolated(splits, &Split::recv, eager_limit)};
  protocol.set_eager_limit(eager_limit);
  return protocol;
}

// Each step takes the latency and the rate of one size, and covers the sizes around it that those suit.
void add_factor_tables(Protocol& protocol, const std::vector<Split>& measured, const Link& route) {
  std::vector<Split> splits = refined(measured);
  auto size_of = [&](const Split& split) { return split.bytes + static_cast<double>(protocol.envelope); };
  auto suits = [&](const Split& model, const Split& other) {
    double wire = model.wire * size_of(other) / size_of(model);
    double total = other.send + other.latency + other.wire + other.recv;
    return std::abs(model.latency + wire - other.latency - other.wire) <= table_tolerance * total &&
           std::abs(wire - other.wire) <= 5 * table_tolerance * total;
  };
  for (size_t first = 0; first < splits.size();) {
    size_t model = first;
    while (model + 1 < splits.size() &&
           std::all_of(&splits[first], &splits[model + 1],
                       [&](const Split& covered) { return suits(splits[model + 1], covered); }))
      ++model;
    double above = first == 0 ? 0 : size_of(splits[first - 1]);
    protocol.latency_factor.steps.push_back(
        {above, route.latency > 0 ? splits[model].latency / route.latency : 1});
    protocol.bandwidth_factor.steps.push_back(
        {above, size_of(splits[model]) / splits[model].wire / route.bandwidth});
    for (first = model + 1; first < splits.size() && suits(splits[model], splits[first]);) ++first;
  }
}

}  // namespace ti::config
