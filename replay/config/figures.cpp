// A ping-pong gives the whole time of a message. Streams of messages tell its parts apart: what limits one
// pair at short sizes is the sender's overhead, and what limits many pairs is the card. The rest is latency.
#include "replay/config/figures.h"

#include <fmt/core.h>

#include <cmath>

#include "replay/config/splits.h"
#include "replay/config/values.h"

namespace ti::config {
namespace {

constexpr int64_t fitted_envelope = 16;  // SimGrid's, so that it can use the same tables.
constexpr int64_t always_eager = 8192;
constexpr int64_t only_a_header = 64;

// docs/calibration.md says where these come from.
constexpr double assumed_share_of_overhead = 0.15;
constexpr double assumed_ranks_to_fill_a_card = 12;
constexpr double assumed_ranks_to_fill_a_kernel = 2;

// Shared memory between two cores of a server that have no cache in common.
const PathFigures assumed_host{
    .ping_pong =
        {{0, 0.8e-6}, {1024, 1.3e-6}, {8192, 3.2e-6}, {16384, 3.8e-6}, {65536, 8.8e-6}, {4 << 20, 422e-6}},
    .one_pair = {{0, 0.2e-6}, {1024, 0.3e-6}, {8192, 1.1e-6}}};

// The least time at this size or any longer one up to `longest`, which takes out a size that was unlucky.
std::optional<double> least_from(const Times& times, int64_t bytes, int64_t longest) {
  std::optional<double> least;
  for (auto at = times.lower_bound(bytes); at != times.end() && at->first <= longest; ++at)
    least = std::min(least.value_or(INFINITY), at->second);
  return least;
}

double overhead_of(const PathFigures& path) {
  return least_from(path.one_pair, 0, only_a_header)
      .value_or(assumed_share_of_overhead * path.ping_pong.begin()->second);
}

// The time for which a message keeps its card from others.
double wire_time(const PathFigures& path, int64_t bytes, const Rates& rates, bool is_past_peak) {
  double total = path.ping_pong.at(bytes);
  double least = static_cast<double>(bytes + fitted_envelope) / rates.bandwidth;
  double seen = is_past_peak ? total : INFINITY;
  if (is_past_peak && path.one_pair.contains(bytes)) seen = std::min(seen, path.one_pair.at(bytes));
  if (auto all = path.all_pairs.find(bytes);
      all != path.all_pairs.end() && all->second > 1.5 * rates.message_gap)
    seen = std::min(seen, all->second * rates.cards);
  return std::isinf(seen) ? least : std::max(std::min(seen, total), least);
}

Protocol protocol_for(const PathFigures& path, const Rates& rates, const Link& route) {
  std::vector<Split> splits;
  double sending = rates.overhead;
  bool is_past_peak = false;
  for (auto [bytes, total] : path.ping_pong) {
    double fastest = std::min(total, least_from(path.one_pair, bytes, bytes).value_or(total));
    is_past_peak |= bytes > always_eager && static_cast<double>(bytes) / fastest > 0.99 * rates.bandwidth;
    double wire = wire_time(path, bytes, rates, is_past_peak);
    if (auto gap = least_from(path.one_pair, bytes, always_eager); gap && *gap > 1.15 * wire) sending = *gap;
    Split& split =
        splits.emplace_back(Split{static_cast<double>(bytes), sending, sending, rates.overhead, 0, wire});
    double left = std::max(total - std::max(wire, rates.message_gap * rates.cards), 0.0);
    shrink_overheads(split, 0.9 * left);
    split.latency = left - split.send - split.recv;
  }
  Protocol protocol = protocol_with_overheads(splits, always_eager, fitted_envelope);
  add_factor_tables(protocol, splits, route);
  return protocol;
}

}  // namespace

double peak_rate(const Times& times) {
  double peak = 0;
  for (auto [bytes, seconds] : times)
    if (bytes > 0) peak = std::max(peak, static_cast<double>(bytes) / seconds);
  return peak;
}

Rates rates_of(const MachineFigures& figures) {
  const PathFigures& path = figures.network;
  Rates rates{figures.bandwidth.value_or(std::max(peak_rate(path.ping_pong), peak_rate(path.one_pair)))};
  double more = peak_rate(path.all_pairs) / rates.bandwidth;
  rates.cards = figures.cards.value_or(more > 1.15 ? more : 1);
  rates.overhead = overhead_of(path);
  rates.overhead_is_assumed = !least_from(path.one_pair, 0, only_a_header);
  std::optional<double> gap = least_from(path.all_pairs, 0, only_a_header);
  rates.message_gap_is_assumed = !gap;
  rates.message_gap =
      gap.value_or(rates.overhead / (figures.transport == Transport::tcp ? assumed_ranks_to_fill_a_kernel
                                                                         : assumed_ranks_to_fill_a_card));
  return rates;
}

BuiltinCluster cluster_of(const MachineFigures& figures, const std::string& prefix) {
  Rates rates = rates_of(figures);
  BuiltinCluster cluster{.latency = figures.network.ping_pong.at(0),
                         .bandwidth = rates.bandwidth * rates.cards};
  // Closer to 2, the difference is within the noise.
  if (figures.duplex < 1.9) cluster.limiter = figures.duplex * cluster.bandwidth;
  const PathFigures& host = figures.host ? *figures.host : assumed_host;
  if (figures.host) {
    cluster.loopback.bandwidth = std::max(peak_rate(host.ping_pong), peak_rate(host.one_pair));
    cluster.loopback.latency = host.ping_pong.at(0);
  }

  std::vector<Property>& keys = cluster.config;
  auto add_number = [&](const char* key, std::optional<double> value) {
    if (value) keys.push_back({key, fmt::format("{:.4g}", *value)});
  };
  keys = {{"ti/transport", std::string(transport_names[static_cast<int>(figures.transport)])},
          {"ti/envelope", std::to_string(fitted_envelope)}};
  if (rates.cards > 1) add_number("ti/cards", rates.cards);
  if (rates.message_gap > 0) add_number("ti/node-message-rate", 1 / rates.message_gap);
  add_number("ti/memory-bandwidth", figures.memory_bandwidth);
  add_number("ti/memory-bandwidth-of-core", figures.memory_bandwidth_of_core);
  add_tables(keys, prefix, protocol_for(figures.network, rates, {rates.bandwidth, cluster.latency}));
  add_tables(keys, "ti/host/",
             protocol_for(host, {.bandwidth = cluster.loopback.bandwidth, .overhead = overhead_of(host)},
                          cluster.loopback));
  return cluster;
}

}  // namespace ti::config
