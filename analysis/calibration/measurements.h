// What the calibration benchmark (probes/) found. A figure is the median of its rounds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ti::calibration {

double median(std::vector<double> values);

struct Timing {
  std::vector<double> rounds;  // Seconds.
  int participants = 1;        // The messages of a train, or the ranks of a crowd.

  double seconds() const { return median(rounds); }
  double least() const { return std::ranges::min(rounds); }
  // The range of the middle half of the rounds, as a share of their median.
  double spread() const;
};

// The benchmark always goes beyond this size.
inline constexpr int64_t long_message = 64 << 10;

using Curve = std::map<int64_t, Timing>;  // By message size.

// Between two ranks. probes/probe.h describes the patterns.
struct PathMeasurements {
  int64_t eager_limit = -1;
  Curve ping_pong;
  Curve train;
  Curve exchange;
  Curve send;
  Curve isend;
  Curve recv;
  Curve answered;
  Curve answered_after_rest;
  Curve interrupted;
  Curve after_send;
  Curve receiver_away;
  Curve receiver_leaves;
  Curve sender_away;
  Curve crowd;
  Curve rotation;
  Curve fan_out;
};

struct Measurements {
  std::string library;
  int ranks = 0;
  int nodes = 0;
  int ranks_per_node = 0;
  int cores = 0;
  bool one_machine = false;  // All nodes run on one kernel, as containers do.
  std::optional<PathMeasurements> host;
  std::optional<PathMeasurements> network;
  double connect_time = 0;  // What the first round trip of the run took beyond the second.
  double work_rate = 0;
  double jitter = 0;
  double reduce_rate = 0;
  double copy_rate = 0;
  double busy_cores = 0;      // What all ranks got together, when they computed at once.
  double lone_share = 0;      // Of a core, for one rank that computed while the others waited in MPI.
  double lockstep_cores = 0;  // As busy_cores, when they waited for each other after each short step.
};

// Of the lines in the launcher's output that are the benchmark's.
inline constexpr std::string_view probe_mark = "ticc-probe ";

// Throws InputError unless the benchmark ran to its end, on two ranks or more.
Measurements parse_measurements(std::string_view output);

}  // namespace ti::calibration
