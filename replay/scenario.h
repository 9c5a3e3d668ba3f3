// Everything that a replay needs besides the trace, and how it follows from what the user asked for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/builtin.h"
#include "replay/config/placement.h"
#include "replay/node/links.h"
#include "replay/settings.h"
#include "semantics/lowering.h"
#include "support/warnings.h"
#include "trace/trace.h"

namespace ti {

enum class Model : uint8_t { flow, loggp };
inline const char* name_of(Model model) { return model == Model::flow ? "flow" : "loggp"; }

// LogGP parameters that replace those of the platform.
struct LogGpOverrides {
  std::optional<double> latency;       // L
  std::optional<double> overhead;      // o
  std::optional<double> gap;           // g
  std::optional<double> gap_per_byte;  // G
};

// What a recording's compute is taken from.
enum class ComputeSource : uint8_t { estimate, clock, count };

// The user's choices. What is left empty gets its default.
struct ScenarioOptions {
  std::string platform;  // A file or the name of a bundled platform; empty for the built-in cluster.
  std::string hostfile;
  std::vector<std::string> cfg;         // KEY:VALUE
  std::string profile;                  // simgrid, openmpi or mpich
  std::vector<std::string> algorithms;  // COLLECTIVE:ALGORITHM
  Model model = Model::flow;
  LogGpOverrides loggp;

  // From one node to another. With a platform file, its links are scaled to give them.
  std::optional<double> latency;
  std::optional<double> bandwidth;
  std::optional<int32_t> ranks_per_node;
  std::optional<int64_t> eager_limit;
  Topology topology = Topology::flat;
  double taper = 1;
  std::optional<Placement> placement;

  double cpu_speedup = 1;
  std::optional<double> recorded_speed;  // Flop/s of the machine that a recording was made on.
  ComputeSource compute = ComputeSource::estimate;
  std::optional<double> work_rate;
  std::optional<double> jitter;
  uint64_t jitter_seed = 1;
  std::optional<int32_t> phase;  // Time only what runs at this MPI_Pcontrol level.
  bool exact = false;            // Take no shortcut. The simgrid profile sets it.
};

// Cheap to copy, so that studies can vary one field.
struct Scenario {
  std::shared_ptr<const Platform> platform;
  std::shared_ptr<const std::vector<HostId>> host_of_rank;
  std::shared_ptr<const node::Links> node_links = std::make_shared<node::Links>();
  bool shares_hosts = false;  // Some host has several ranks, and the profile models what they share.
  std::shared_ptr<const Collectives> collectives;
  Settings settings;                               // With the options' work rate, jitter and eager limit.
  std::shared_ptr<const std::vector<Team>> teams;  // The trace's.
  ScenarioOptions options;

  // For sensitivity studies, on top of the platform.
  double added_latency = 0;  // Seconds, on every message.
  double latency_scale = 1;
  double bandwidth_scale = 1;

  std::string profile;      // The one in use.
  std::string description;  // "built-in cluster: 4 nodes, 1 rank each, 10 Gbit/s, 5 us between nodes"
};

inline semantics::Library library_of(const Scenario& scenario) {
  return {.collectives = scenario.collectives.get(),
          .receives_first = scenario.settings.receives_first,
          .skips_own_sendrecv = true,
          .barrier_at_end = scenario.settings.finalization_barrier,
          .cache_bytes = scenario.settings.cache_bytes};
}

// Throws InputError. Sharing of hosts, and anything else worth knowing, goes to `warnings`.
Scenario make_scenario(const ScenarioOptions& options, const Trace& trace, Warnings& warnings);
// For any placement but Placement::best, which needs the actions.
Scenario make_scenario(const ScenarioOptions& options, const TraceInfo& trace, Warnings& warnings);

}  // namespace ti
