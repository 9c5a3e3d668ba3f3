#pragma once

#include "replay/engine/repeats.h"
#include "replay/node/nodes.h"
#include "replay/replay.h"

namespace ti::engine {

// What all parts of one replay share.
struct Job {
  const Trace& trace;
  const Scenario& scenario;
  const ReplayControl& control;
  Warnings& warnings;
  semantics::CollectiveIoTimes& io_times;
  const node::Nodes& nodes;
  const Cuts& cuts;
};

}  // namespace ti::engine
