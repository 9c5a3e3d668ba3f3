// A whole cluster from the few curves that vendors and centres publish.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "platform/builtin.h"
#include "replay/collectives/profile.h"

namespace ti::config {

using Times = std::map<int64_t, double>;  // The seconds of one message, by its size.

struct PathFigures {
  Times ping_pong;  // One way. It begins at 0 bytes.
  // What one more message adds to a stream of them. Either may be empty.
  Times one_pair;
  Times all_pairs;  // Enough of them to fill two nodes' cards.
};

struct MachineFigures {
  PathFigures network;
  std::optional<PathFigures> host;
  Transport transport = Transport::ucx;
  double duplex = 2;  // Both directions at once, as a multiple of one.
  // The rest is assumed where it is empty.
  std::optional<double> bandwidth;  // Of one message.
  std::optional<double> cards;
  std::optional<double> memory_bandwidth;
  std::optional<double> memory_bandwidth_of_core;
};

// What follows from the figures, for a summary.
struct Rates {
  double bandwidth = 0;  // Of one message.
  double cards = 1;
  double overhead = 0;     // Of a short message, on each side.
  double message_gap = 0;  // As in Settings.
  bool overhead_is_assumed = false;
  bool message_gap_is_assumed = false;
};
Rates rates_of(const MachineFigures& figures);

// The best that any size gets, in bytes a second. 0 if there is none.
double peak_rate(const Times& times);

// The network's tables get keys that start with `prefix`: "smpi/" if SimGrid is to use them too, else "ti/".
BuiltinCluster cluster_of(const MachineFigures& figures, const std::string& prefix);

}  // namespace ti::config
