#include "replay/scenario.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/builtin.h"
#include "platform/load.h"
#include "replay/config/config.h"
#include "replay/config/placement.h"
#include "support/error.h"
#include "support/file.h"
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

// Empty if `platform` is a file, which wins over a name.
std::optional<BuiltinCluster> find_builtin(const std::string& platform) {
  if (platform.empty()) return BuiltinCluster();
  if (file_kind(platform) != FileKind::missing || platform.find_first_of("./") != std::string::npos)
    return std::nullopt;
  std::string names;
  for (const BuiltinCluster& cluster : named_clusters()) {
    if (cluster.name == platform) return cluster;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", cluster.name);
  }
  throw InputError(fmt::format("--platform: '{}' is neither a file nor one of {}", platform, names));
}

Machine assume_cluster(BuiltinCluster cluster, const ScenarioOptions& options, const ProfileChoice& profile,
                       const TraceInfo& trace, Warnings& warnings) {
  Rank ranks = trace.ranks;
  int32_t threads = trace.teams.empty() ? 1 : std::ranges::max(trace.teams, {}, &Team::threads).threads;
  Machine machine;
  machine.host_of_rank = options.hostfile.empty()
                             ? place_in_blocks(ranks, ranks, options.ranks_per_node.value_or(1))
                             : place_by_hostfile(ranks, options.hostfile, nullptr);
  Occupancy nodes = occupancy(machine.host_of_rank);
  cluster.nodes = std::max(nodes.hosts, 1U);
  cluster.cores = static_cast<int32_t>(std::clamp<int64_t>(int64_t{nodes.most} * threads, 1, INT32_MAX));
  cluster.latency = options.latency.value_or(cluster.latency);
  cluster.bandwidth = options.bandwidth.value_or(cluster.bandwidth);
  machine.network = make_builtin_cluster(cluster);
  machine.configuration = configure(profile, *machine.network, options.cfg, warnings);
  machine.add_node_links();
  machine.description = fmt::format("{}: {}, {}, {} between nodes", cluster.name, describe_nodes(nodes),
                                    format_bandwidth(cluster.bandwidth), format_seconds(cluster.latency));
  return machine;
}

Machine load_machine(const ScenarioOptions& options, const ProfileChoice& profile, Rank ranks,
                     Warnings& warnings) {
  Machine machine{load_platform(options.platform)};
  Network& network = *machine.network;
  machine.configuration = configure(profile, network, options.cfg, warnings);
  network.mutable_links()[Network::default_loopback] = machine.configuration.default_loopback;

  std::optional<int32_t> ranks_per_node =
      options.ranks_per_node ? options.ranks_per_node : machine.configuration.ranks_per_node;
  machine.host_of_rank = !options.hostfile.empty() ? place_by_hostfile(ranks, options.hostfile, &network)
                         : ranks_per_node ? place_in_blocks(ranks, network.hosts().size(), *ranks_per_node)
                                          : place_by_name(ranks, network);
  if (machine.configuration.noisy)
    warnings.add("the platform was calibrated while its machine was too noisy to trust", options.platform);
  warn_of_shared_cores(machine.host_of_rank, network, warnings);
  machine.add_node_links();

  machine.description = options.platform + ": " + describe_nodes(occupancy(machine.host_of_rank));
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
  return trace.library == mpich_profile.name ? mpich_profile : openmpi_profile;
}

}  // namespace

Scenario make_scenario(const ScenarioOptions& options, const TraceInfo& trace, Warnings& warnings) {
  if (!options.hostfile.empty() && options.ranks_per_node)
    throw InputError("--hostfile and --ranks-per-node both place the ranks; give only one");
  ProfileChoice choice{choose_profile(options, trace), !options.profile.empty()};
  std::optional<BuiltinCluster> builtin = find_builtin(options.platform);
  Machine machine = builtin ? assume_cluster(*builtin, options, choice, trace, warnings)
                            : load_machine(options, choice, trace.ranks, warnings);
  Configuration& configuration = machine.configuration;
  const Profile& profile = *configuration.profile;
  std::ranges::copy(options.algorithms, std::back_inserter(configuration.algorithms));

  bool shares_hosts = configuration.settings.models_nodes && occupancy(machine.host_of_rank).most > 1;
  Scenario scenario{
      .platform = std::move(machine.network),
      .host_of_rank = std::make_shared<std::vector<HostId>>(std::move(machine.host_of_rank)),
      .node_links = std::make_shared<node::Links>(std::move(machine.node_links)),
      .shares_hosts = shares_hosts,
      .collectives = std::make_shared<collectives::Library>(profile.choose, configuration.algorithms),
      .settings = std::move(configuration.settings),
      .teams = std::make_shared<std::vector<Team>>(trace.teams),
      .options = options,
      .profile = profile.name,
      .description = std::move(machine.description)};
  if (!options.recorded_speed && trace.compute_unit == ComputeUnit::nanoseconds)
    scenario.options.recorded_speed = configuration.recorded_speed;
  choose_compute(scenario.settings, options, trace);
  finish_protocol(scenario.settings.network, options, profile);
  if (scenario.settings.within_host) finish_protocol(*scenario.settings.within_host, options, profile);
  return scenario;
}

}  // namespace ti
