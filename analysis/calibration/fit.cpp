// The flow model splits a message's time in three: overheads on the two processors, latency, and time on the
// wire. Only the last is shared with other messages, so the split matters as much as the sum.
//
// At each size, the ping-pong gives the sum. The time that one more message adds to a train gives the wire's
// part, as the gap does in Kielmann, Bal and Verstoep's parameterised LogP. The overheads are timed directly;
// they overlap the transfer, so they shrink to what is left. The rest is latency. These splits then become
// the model's tables of factors, with as few steps as keep every size within a tolerance.
//
// A link that is shaped by a token bucket lets its first bytes through at once. It shows in a message that is
// faster after a rest than in a row. Its latency cannot be read from a ping-pong that keeps it busy, so it
// gets the latency of an empty message at every size.
#include "analysis/calibration/fit.h"

#include <algorithm>
#include <cmath>

#include "replay/config/splits.h"

namespace ti::calibration {
namespace {

using config::Split;

constexpr int64_t simgrid_envelope = 16;
constexpr int64_t short_message = 64;

double seconds_at(const Curve& curve, int64_t bytes) {
  auto found = curve.find(bytes);
  return found == curve.end() ? 0 : found->second.seconds();
}

// What each further message adds to a train.
double gap_at(const PathMeasurements& path, int64_t bytes) {
  const Timing& train = path.train.at(bytes);
  double single = seconds_at(path.ping_pong, bytes);
  return std::max((train.seconds() - single) / (train.participants - 1),
                  0.5 * train.seconds() / train.participants);
}

// The best rate that holds over three neighbouring sizes. Short messages may owe theirs to a token bucket.
double peak_bandwidth(const PathMeasurements& path) {
  std::vector<double> rates;
  for (const auto& [bytes, timing] : path.ping_pong)
    if (bytes >= long_message) rates.push_back(static_cast<double>(bytes) / timing.seconds());
  double peak = median(rates);
  for (size_t i = 0; i + 2 < rates.size(); ++i)
    peak = std::max(peak, median({rates[i], rates[i + 1], rates[i + 2]}));
  return peak;
}

// In seconds of the wire; 0 if there is no bucket, or one so small that latency always refills it. It is
// a small difference, which the fastest rounds show best.
double bucket_seconds(const PathMeasurements& path) {
  const auto& [bytes, in_a_row] = *path.answered.rbegin();
  double empty = path.answered_after_rest.at(0).least();
  double gain = in_a_row.least() - path.answered_after_rest.at(bytes).least();
  bool wire_bound = in_a_row.least() > 4 * empty;
  return wire_bound && gain > 0.05 * in_a_row.least() ? gain + empty : 0;
}

// How much longer an exchange takes than one direction. Over TCP, the answer to a rendezvous can queue behind
// the data of the other direction, which looks like a shared medium. Long eager messages have no such
// trouble.
double exchange_ratio(const PathMeasurements& path, double bandwidth) {
  std::vector<double> eager;
  std::vector<double> all;
  for (const auto& [bytes, timing] : path.ping_pong) {
    double ratio = seconds_at(path.exchange, bytes) / std::max(timing.seconds(), gap_at(path, bytes));
    bool wire_bound = static_cast<double>(bytes) / bandwidth > 0.8 * timing.seconds();
    if (bytes > path.eager_limit || wire_bound) all.push_back(ratio);
    if (bytes <= path.eager_limit && bytes >= 16384 && wire_bound) eager.push_back(ratio);
  }
  return std::clamp(median(eager.empty() ? all : eager), 1.0, 2.0);
}

// An exchange keeps a shaped link busy, and so shows what a short message takes of it. That is more than its
// data's share, because of headers, and often less than the rate of long messages suggests, because a
// shaper's timer is late for each full packet. Where the processors are the limit, the line through the next
// sizes holds.
void fit_short_messages(Protocol& protocol, const PathMeasurements& path, const Capacity& capacity) {
  constexpr int64_t one_packet = 1024;
  std::map<double, double> wire;
  for (const auto& [bytes, timing] : path.exchange)
    if (bytes <= one_packet && timing.least() > 1.2 * path.exchange.at(0).least())
      wire[static_cast<double>(bytes)] = timing.least() * capacity.duplex / 2;
  protocol.bandwidth_factor.steps = {{0, 1}};
  if (wire.size() < 2) return;
  auto [low, high] = std::pair(*wire.begin(), *std::next(wire.begin()));
  double per_byte = (high.second - low.second) / (high.first - low.first);
  if (per_byte <= 0) return;
  double envelope = std::round(std::clamp(low.second / per_byte - low.first, 1.0, 256.0));
  protocol.envelope = static_cast<int64_t>(envelope);
  protocol.bandwidth_factor.steps.clear();
  double above = 0;
  for (auto [bytes, seconds] : wire) {
    protocol.bandwidth_factor.steps.push_back({above, (bytes + envelope) / seconds / capacity.bandwidth});
    above = 1.2 * bytes + envelope;
  }
  // A long message has an envelope on each packet, which its rate includes.
  protocol.bandwidth_factor.steps.push_back({above, 1});
}

Split measured_overheads(const PathMeasurements& path, int64_t bytes) {
  Split split{static_cast<double>(bytes)};
  auto isend = path.isend.upper_bound(bytes);
  if (isend != path.isend.begin()) split.isend = std::prev(isend)->second.seconds();
  if (bytes > path.eager_limit) return split;
  // A send that takes much longer than an Isend is waiting, not working.
  split.send = std::min(seconds_at(path.send, bytes), 1.5 * split.isend);
  split.recv = seconds_at(path.recv, bytes);
  return split;
}

Split split_time(const PathMeasurements& path, int64_t bytes, double bandwidth) {
  Split split = measured_overheads(path, bytes);
  double total = seconds_at(path.ping_pong, bytes);
  double gap = gap_at(path, bytes);
  double least_wire = static_cast<double>(bytes + simgrid_envelope) / bandwidth;
  bool processor_bound = gap < 1.5 * std::max(split.isend, split.recv) || bytes == 0;
  split.wire =
      std::min(processor_bound ? least_wire : std::max(gap, least_wire), bytes == 0 ? total / 2 : total);
  shrink_overheads(split, 0.9 * (total - split.wire));
  split.latency = std::max(total - split.wire - split.send - split.recv, 0.0);
  return split;
}

// Replaces each time by its median over three neighbouring sizes of one protocol. That removes a lone
// outlier, and leaves a rising curve or a step as it is.
void smooth(Curve& curve, int64_t eager_limit) {
  const Curve raw = curve;
  for (auto here = raw.begin(); here != raw.end(); ++here) {
    auto next = std::next(here);
    if (here == raw.begin() || next == raw.end()) continue;
    auto previous = std::prev(here);
    if ((previous->first > eager_limit) != (next->first > eager_limit)) continue;
    curve[here->first].rounds = {
        median({previous->second.seconds(), here->second.seconds(), next->second.seconds()})};
  }
}

Protocol protocol_of_shaped_link(const PathMeasurements& path, const Capacity& capacity, const Split& empty,
                                 double bucket) {
  std::vector<Split> splits;
  double overlap =
      (empty.send + empty.recv) / std::max(seconds_at(path.send, 0) + seconds_at(path.recv, 0), 1e-10);
  for (const auto& [bytes, timing] : path.ping_pong) {
    Split& split = splits.emplace_back(measured_overheads(path, bytes));
    // The wire is at work during the calls, and only a full bucket makes up for them in the model.
    shrink_overheads(split, std::min(overlap * (split.send + split.recv), bucket / 2));
  }
  Protocol protocol = protocol_with_overheads(splits, path.eager_limit, simgrid_envelope);
  fit_short_messages(protocol, path, capacity);
  protocol.burst = bucket * capacity.bandwidth;
  double empty_trip = seconds_at(path.answered_after_rest, 0) / 2 - splits[0].send - splits[0].recv;
  double latency_factor = std::max(empty_trip, 0.0) / capacity.latency;
  double handshake = 2 * seconds_at(path.ping_pong, 0) / capacity.latency;
  protocol.latency_factor.steps = {
      {0, latency_factor},
      {static_cast<double>(path.eager_limit + protocol.envelope), latency_factor + handshake}};
  return protocol;
}

// What the overheads of a short message lost when they shrank. A rank still pays it, if an exchange shows
// that, but off the message's own path.
double send_tail(const PathMeasurements& path, const Protocol& protocol) {
  std::vector<double> tails;
  for (const auto& [bytes, exchange] : path.exchange) {
    if (bytes > std::min(short_message, path.eager_limit)) break;
    Split calls = measured_overheads(path, bytes);
    auto size = static_cast<double>(bytes);
    tails.push_back(std::min(calls.send + calls.recv, exchange.seconds()) - protocol.send_overhead.at(size) -
                    protocol.recv_overhead.at(size));
  }
  return std::max(median(tails), 0.0);
}

// What is still under way when a long send returns. A receiver that fetches the data leaves nothing, and then
// only noise makes a send look early: at one size, and not at most of those that any buffer would hold.
double send_buffer(const PathMeasurements& path, double bandwidth) {
  constexpr size_t telling_sizes = 3;
  constexpr double early_share = 0.7;
  std::vector<double> shares;
  double most = 0;
  for (const auto& [bytes, timing] : path.send) {
    if (bytes <= std::max(path.eager_limit, long_message / 2)) continue;
    double whole = seconds_at(path.ping_pong, bytes);
    if (shares.size() < telling_sizes) shares.push_back(timing.seconds() / whole);
    if (timing.seconds() < early_share * whole)
      most = std::max(most, std::min((whole - timing.seconds()) * bandwidth, static_cast<double>(bytes)));
  }
  for (const auto& [bytes, left] : path.after_send)
    most = std::max(most, std::min(left.seconds() * bandwidth, static_cast<double>(bytes)));
  return median(shares) < early_share ? most : 0;
}

// What came of a message while its receiver was away, if that was clearly not all.
double receive_window(const PathMeasurements& path, double bandwidth) {
  if (path.receiver_leaves.empty()) return 0;
  const auto& [bytes, left] = *path.receiver_leaves.begin();
  double share = 1 - left.seconds() * bandwidth / static_cast<double>(bytes);
  return share > 0.8 ? 0 : std::max(share * static_cast<double>(bytes), double{long_message});
}

double send_load(const PathMeasurements& path, double bandwidth) {
  std::vector<double> shares;
  for (const auto& [bytes, lost] : path.interrupted)
    shares.push_back(lost.seconds() * bandwidth / static_cast<double>(bytes));
  return median(shares) < 0.03 ? 0 : std::min(median(shares), 0.9);
}

// Two messages that share their sender's link end together. From one queue, they end a message apart.
bool has_one_queue(const PathMeasurements& path, double bandwidth) {
  auto beyond = path.fan_out.upper_bound(path.eager_limit);
  if (beyond == path.fan_out.begin()) return false;
  const auto& [bytes, apart] = *std::prev(beyond);
  return apart.seconds() > 0.5 * static_cast<double>(bytes) / bandwidth;
}

// Each curve has what was left of a long message's time, when one rank came back to MPI after a rest.
std::optional<Driver> driver_of(const PathMeasurements& path) {
  if (path.receiver_away.empty() || path.sender_away.empty()) return std::nullopt;
  auto has_moved = [&](const Curve& curve) {
    const auto& [bytes, left] = *curve.begin();
    return left.seconds() < 0.3 * seconds_at(path.ping_pong, bytes);
  };
  return !has_moved(path.sender_away)    ? Driver::both_ranks
         : has_moved(path.receiver_away) ? Driver::offloaded
                                         : Driver::receiver;
}

}  // namespace

PathFit fit_path(PathMeasurements path, bool one_machine) {
  for (Curve* curve : {&path.ping_pong, &path.send, &path.isend, &path.recv})
    smooth(*curve, path.eager_limit);
  PathFit fit;
  Capacity& capacity = fit.capacity;
  capacity.bandwidth = peak_bandwidth(path);
  capacity.duplex = 2 / exchange_ratio(path, capacity.bandwidth);
  for (const auto& [bytes, crowd] : path.crowd) {
    double slowdown = crowd.seconds() / seconds_at(path.exchange, bytes);
    capacity.crowd_ranks = crowd.participants;
    // Between real nodes, a false limit would be wrong for each larger run, so it needs clear evidence.
    if (slowdown > (one_machine ? 1.05 : 1.25))
      capacity.crowd = std::max(capacity.duplex * crowd.participants / 2 / slowdown, 1.0);
  }

  std::vector<Split> splits;
  for (const auto& [bytes, timing] : path.ping_pong)
    splits.push_back(split_time(path, bytes, capacity.bandwidth));
  capacity.latency = splits[0].latency;
  fit.for_simgrid = protocol_with_overheads(splits, path.eager_limit, simgrid_envelope);
  add_factor_tables(fit.for_simgrid, splits, {capacity.bandwidth, capacity.latency});

  double bucket = path.answered.empty() ? 0 : bucket_seconds(path);
  fit.protocol = bucket > 0 ? protocol_of_shaped_link(path, capacity, splits[0], bucket) : fit.for_simgrid;
  fit.protocol.send_tail = send_tail(path, fit.protocol);
  fit.protocol.send_buffer = send_buffer(path, capacity.bandwidth);
  if (fit.protocol.send_buffer > 0) fit.protocol.receive_window = receive_window(path, capacity.bandwidth);
  fit.protocol.send_load = send_load(path, capacity.bandwidth);
  fit.protocol.one_queue = has_one_queue(path, capacity.bandwidth);
  fit.driver = driver_of(path);
  return fit;
}

double noise_of(const PathMeasurements& path) {
  std::vector<double> spreads;
  for (const auto& [bytes, timing] : path.ping_pong) spreads.push_back(timing.spread());
  return median(spreads);
}

}  // namespace ti::calibration
