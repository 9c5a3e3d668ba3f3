#include "replay/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/builtin.h"
#include "platform/load.h"
#include "replay/config/config.h"
#include "replay/config/mapping.h"
#include "replay/config/named.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"
#include "support/units.h"

namespace ti {
namespace {

// The two hosts between which --latency and --bandwidth hold: rank 0's, and the next that a rank runs on.
std::pair<HostId, HostId> first_two_hosts(const Network& network, const std::vector<HostId>& host_of_rank) {
  HostId first = host_of_rank.empty() ? 0 : host_of_rank[0];
  auto other = std::ranges::find_if(host_of_rank, [&](HostId host) { return host != first; });
  return {first, other != host_of_rank.end() ? *other : (first + 1) % network.hosts().size()};
}

// Scales the links so that a ping-pong would measure `latency` with empty messages and `bandwidth` with the
// largest. Links within hosts stay as they are, unless the platform has only one host.
void scale_links(Network& network, const std::vector<HostId>& host_of_rank, const ScenarioOptions& options,
                 Settings& settings) {
  auto [source, destination] = first_two_hosts(network, host_of_rank);
  std::vector<LinkId> there;
  std::vector<LinkId> back;
  network.route(source, destination, there);
  network.route(destination, source, back);
  double latency = 0;
  double bandwidth = INFINITY;
  for (LinkId id : there) {
    const Link& link = network.links()[id];
    double load = link.fatpipe
                      ? 1
                      : static_cast<double>(std::ranges::count(there, id)) +
                            settings.cross_traffic * static_cast<double>(std::ranges::count(back, id));
    latency += link.latency;
    bandwidth = std::min(bandwidth, link.bandwidth / load);
  }
  if (source != destination) bandwidth /= settings.cards;
  const Protocol& protocol =
      source == destination && settings.within_host ? *settings.within_host : settings.network;
  double latency_factor =
      protocol.latency_factor.at(static_cast<double>(std::max<int64_t>(protocol.envelope, 1)));
  if (there.empty() || (options.latency && *options.latency > 0 && latency * latency_factor == 0))
    throw InputError(fmt::format("{}: the route from '{}' to '{}' has none to scale",
                                 options.latency ? "--latency" : "--bandwidth", network.host_name(source),
                                 network.host_name(destination)));
  double latency_scale = !options.latency        ? 1
                         : *options.latency == 0 ? 0
                                                 : *options.latency / (latency * latency_factor);
  double bandwidth_scale =
      options.bandwidth ? *options.bandwidth / (bandwidth * protocol.bandwidth_factor.at(INFINITY)) : 1;
  for (Link& link : network.mutable_links()) {
    if (link.loopback && source != destination) continue;
    link.latency *= latency_scale;
    link.bandwidth *= bandwidth_scale;
  }
  // The TCP window must not keep a flow below the bandwidth that was asked for.
  if (options.bandwidth && settings.tcp_gamma > 0)
    settings.tcp_gamma =
        std::max(settings.tcp_gamma, 2 * latency * latency_scale * bandwidth * bandwidth_scale);
}

std::string describe_nodes(const Occupancy& nodes) {
  std::string ranks = nodes.fewest == nodes.most ? std::to_string(nodes.most)
                                                 : fmt::format("{} to {}", nodes.fewest, nodes.most);
  ranks += nodes.most == 1 ? " rank" : " ranks";
  return nodes.hosts == 1 ? "1 node, " + ranks : fmt::format("{} nodes, {} each", nodes.hosts, ranks);
}

struct Machine {
  std::unique_ptr<Network> network;
  std::vector<HostId> host_of_rank;
  Configuration configuration;
  std::string description;
  node::Links node_links;

  void add_node_links() {
    const Settings& settings = configuration.settings;
    if (settings.models_nodes) node_links = node::add_links(*network, host_of_rank, settings);
  }
};

// What a machine is made for.
struct Request {
  const ScenarioOptions& options;
  ProfileChoice profile;
  const TraceInfo& trace;
  const Trace* actions;  // May be null.
  Warnings& warnings;

  // The user's, or else those of the nodes that the program was shown.
  std::optional<int32_t> ranks_per_node() const {
    return options.ranks_per_node || trace.ranks_per_node == 0 ? options.ranks_per_node
                                                               : trace.ranks_per_node;
  }

  std::vector<HostId> place(HostId hosts, int32_t ranks_per_host) const {
    std::vector<HostId> blocks = place_in_blocks(trace.ranks, hosts, ranks_per_host);
    switch (options.placement.value_or(Placement::block)) {
      case Placement::block: break;
      case Placement::round_robin: return deal_in_turn(blocks);
      case Placement::scattered: return shuffled(std::move(blocks));
      case Placement::best:
        if (actions == nullptr) throw InputError("--placement best needs a trace");
        return place_by_traffic(*actions, blocks);
    }
    return blocks;
  }

  int32_t cores_needed(const std::vector<HostId>& host_of_rank) const {
    int64_t threads = trace.teams.empty() ? 1 : std::ranges::max(trace.teams, {}, &Team::threads).threads;
    return static_cast<int32_t>(std::clamp<int64_t>(occupancy(host_of_rank).most * threads, 1, INT32_MAX));
  }

  std::string describe_placement(const std::vector<HostId>& host_of_rank) const {
    std::string text = describe_nodes(occupancy(host_of_rank));
    if (options.placement.value_or(Placement::block) == Placement::block) return text;
    return fmt::format("{} ({} placement)", text, placement_names[static_cast<int>(*options.placement)]);
  }
};

// Gives the machine as many nodes as its ranks need, in the user's topology. Returns words for that.
std::string build_cluster(Machine& machine, BuiltinCluster cluster, int32_t usual_ranks_per_node,
                          const Request& request) {
  const ScenarioOptions& options = request.options;
  Rank ranks = request.trace.ranks;
  machine.host_of_rank = options.hostfile.empty()
                             ? request.place(ranks, request.ranks_per_node().value_or(usual_ranks_per_node))
                             : place_by_hostfile(ranks, options.hostfile, nullptr);
  cluster.nodes = std::max(occupancy(machine.host_of_rank).hosts, 1U);
  cluster.topology = options.topology;
  cluster.taper = options.taper;
  machine.network = make_builtin_cluster(cluster);
  if (cluster.taper != 1 && !feels_taper(cluster))
    request.warnings.add(fmt::format("--taper changes nothing: no route among {} reaches a tapered link",
                                     counted(cluster.nodes, "node")));
  return cluster.topology == Topology::flat ? "" : ", in " + describe_topology(cluster);
}

void give_enough_cores(Machine& machine, const Request& request) {
  int32_t cores = request.cores_needed(machine.host_of_rank);
  for (Host& host : machine.network->mutable_hosts()) host.cores = cores;
}

// A file wins over a name.
bool is_builtin(const std::string& platform) {
  return platform.empty() ||
         (file_kind(platform) == FileKind::missing && platform.find_first_of("./") == std::string::npos);
}

Machine assume_cluster(const Request& request) {
  const ScenarioOptions& options = request.options;
  BuiltinCluster cluster;
  cluster.latency = options.latency.value_or(cluster.latency);
  cluster.bandwidth = options.bandwidth.value_or(cluster.bandwidth);
  if (!options.platform.empty())
    cluster = config::named_cluster(options.platform, options.latency, options.bandwidth);
  Machine machine;
  std::string topology = build_cluster(machine, cluster, 1, request);
  give_enough_cores(machine, request);
  machine.configuration = configure(request.profile, *machine.network, options.cfg, request.warnings);
  machine.add_node_links();
  machine.description = fmt::format(
      "{}: {}, {}, {} between nodes{}", cluster.name, request.describe_placement(machine.host_of_rank),
      format_bandwidth(cluster.bandwidth), format_seconds(cluster.latency), topology);
  return machine;
}

// Only what ti calibrate writes has no topology of its own to lose.
std::string rebuild_in_topology(Machine& machine, const Request& request) {
  std::optional<BuiltinCluster> cluster = as_builtin_cluster(*machine.network);
  if (!cluster || !machine.configuration.settings.calibrated)
    throw InputError(request.options.platform, 0,
                     "--topology needs a named platform, or one from ti calibrate whose nodes have a "
                     "full-duplex link each; "
                     "this file says itself how its hosts are joined");
  return build_cluster(machine, *cluster, machine.configuration.ranks_per_node.value_or(1), request);
}

std::vector<HostId> place_on_platform(const Machine& machine, const Request& request) {
  const Network& network = *machine.network;
  const ScenarioOptions& options = request.options;
  if (!options.hostfile.empty()) return place_by_hostfile(request.trace.ranks, options.hostfile, &network);
  std::optional<int32_t> ranks_per_node =
      request.ranks_per_node() ? request.ranks_per_node() : machine.configuration.ranks_per_node;
  if (!ranks_per_node && !options.placement) return place_by_name(request.trace.ranks, network);
  return request.place(network.hosts().size(), ranks_per_node.value_or(network.hosts()[0].cores));
}

Machine load_machine(const Request& request) {
  const ScenarioOptions& options = request.options;
  Machine machine{load_platform(options.platform)};
  machine.configuration = configure(request.profile, *machine.network, options.cfg, request.warnings);
  std::string topology;
  if (options.topology == Topology::flat)
    machine.host_of_rank = place_on_platform(machine, request);
  else
    topology = rebuild_in_topology(machine, request);
  Network& network = *machine.network;
  network.mutable_links()[Network::default_loopback] = machine.configuration.default_loopback;
  if (machine.configuration.enough_cores) give_enough_cores(machine, request);
  if (machine.configuration.noisy)
    request.warnings.add("the platform was calibrated while its machine was too noisy to trust",
                         options.platform);
  warn_of_shared_cores(machine.host_of_rank, network, request.warnings);
  machine.add_node_links();

  machine.description = options.platform + ": " + request.describe_placement(machine.host_of_rank) + topology;
  if (options.latency || options.bandwidth) {
    scale_links(network, machine.host_of_rank, options, machine.configuration.settings);
    machine.description += ", links scaled to ";
    if (options.bandwidth)
      machine.description += format_bandwidth(*options.bandwidth) + (options.latency ? ", " : "");
    if (options.latency) machine.description += format_seconds(*options.latency);
    machine.description += " between nodes";
  }
  return machine;
}

void finish_protocol(Protocol& protocol, const ScenarioOptions& options, const Profile& profile) {
  if (options.eager_limit) protocol.set_eager_limit(*options.eager_limit);
  protocol.handshake = &profile != &simgrid_profile;
}

void choose_compute(Settings& settings, const ScenarioOptions& options, const TraceInfo& trace) {
  const std::optional<ComputeEstimate>& learned = trace.estimate;
  if (learned && learned->work_rate > 0 && (!settings.work_rate || !learned->rates_from.empty()))
    settings.work_rate = learned->work_rate;
  if (options.work_rate) settings.work_rate = options.work_rate;
  // A platform's noise takes the place of the recording's, so it goes only with the estimate.
  bool is_denoised = learned && options.compute == ComputeSource::estimate;
  settings.jitter = options.jitter.value_or(is_denoised ? settings.jitter : 0);
}

const Profile& choose_profile(const ScenarioOptions& options, const TraceInfo& trace) {
  if (!options.profile.empty()) return find_profile(options.profile);
  if (trace.library.empty()) return simgrid_profile;
  if (trace.library == mpich_profile.name) return mpich_profile;
  return trace.library_version.major >= 5 ? openmpi5_profile : openmpi_profile;
}

Scenario build_scenario(const ScenarioOptions& options, const TraceInfo& trace, const Trace* actions,
                        Warnings& warnings) {
  if (!options.hostfile.empty() && (options.ranks_per_node || options.placement))
    throw InputError(fmt::format("--hostfile and {} both place the ranks; give only one",
                                 options.placement ? "--placement" : "--ranks-per-node"));
  Request request{
      options, {choose_profile(options, trace), !options.profile.empty()}, trace, actions, warnings};
  Machine machine = is_builtin(options.platform) ? assume_cluster(request) : load_machine(request);
  Configuration& configuration = machine.configuration;
  const Profile& profile = *configuration.profile;
  std::ranges::copy(options.algorithms, std::back_inserter(configuration.algorithms));

  bool shares_hosts = configuration.settings.models_nodes && occupancy(machine.host_of_rank).most > 1;
  auto host_of_rank = std::make_shared<const std::vector<HostId>>(std::move(machine.host_of_rank));
  Scenario scenario{.platform = std::move(machine.network),
                    .host_of_rank = host_of_rank,
                    .node_links = std::make_shared<node::Links>(std::move(machine.node_links)),
                    .shares_hosts = shares_hosts,
                    .collectives = std::make_shared<collectives::Library>(
                        profile.choose, configuration.algorithms, shares_hosts ? host_of_rank : nullptr),
                    .settings = std::move(configuration.settings),
                    .teams = std::make_shared<std::vector<Team>>(trace.teams),
                    .options = options,
                    .profile = profile.name,
                    .description = std::move(machine.description)};
  if (!options.recorded_speed && trace.compute_unit == ComputeUnit::nanoseconds)
    scenario.options.recorded_speed = configuration.recorded_speed;
  scenario.options.exact |= &profile == &simgrid_profile;
  choose_compute(scenario.settings, options, trace);
  finish_protocol(scenario.settings.network, options, profile);
  if (scenario.settings.within_host) finish_protocol(*scenario.settings.within_host, options, profile);
  return scenario;
}

}  // namespace

Scenario make_scenario(const ScenarioOptions& options, const Trace& trace, Warnings& warnings) {
  return build_scenario(options, trace.info(), &trace, warnings);
}

Scenario make_scenario(const ScenarioOptions& options, const TraceInfo& trace, Warnings& warnings) {
  return build_scenario(options, trace, nullptr, warnings);
}

}  // namespace ti
