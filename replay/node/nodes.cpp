#include "replay/node/nodes.h"

#include <cmath>
#include <map>

#include "replay/config/placement.h"

namespace ti::node {
namespace {

std::vector<double> fair_memory_rates(const Scenario& scenario) {
  std::vector<double> rates;
  if (scenario.node_links->memory_of_host.empty()) return rates;
  std::vector<int32_t> ranks_on = ranks_on_each_host(*scenario.host_of_rank);
  for (HostId host : *scenario.host_of_rank) {
    LinkId memory = scenario.node_links->memory(host);
    rates.push_back(memory == Links::none ? INFINITY
                                          : scenario.platform->links()[memory].bandwidth / ranks_on[host]);
  }
  return rates;
}

}  // namespace

Nodes::Nodes(const Scenario& scenario)
    : overhead_factor_(scenario.settings.crowded_overhead), fair_memory_rate_(fair_memory_rates(scenario)) {
  const Settings& settings = scenario.settings;
  const std::vector<Host>& hosts = scenario.platform->hosts();
  const std::vector<HostId>& host_of_rank = *scenario.host_of_rank;
  bool one_machine = settings.shared_cores > 0;
  auto machine_of = [&](size_t rank) { return one_machine ? 0 : host_of_rank[rank]; };
  auto cores_of = [&](HostId machine) { return one_machine ? settings.shared_cores : hosts[machine].cores; };

  auto threads_of = [&](size_t rank) {
    return scenario.teams == nullptr || scenario.teams->empty() ? 1 : (*scenario.teams)[rank].busy;
  };

  std::vector<double> threads_on(hosts.size());
  bool crowded = false;
  for (size_t rank = 0; rank < host_of_rank.size(); ++rank)
    crowded |= (threads_on[machine_of(rank)] += threads_of(rank)) > cores_of(machine_of(rank));
  if (!crowded) return;

  group_of_rank_.assign(host_of_rank.size(), own_core);
  std::vector<int32_t> placed(hosts.size());
  std::map<std::pair<HostId, int32_t>, uint32_t> numbers;
  for (size_t rank = 0; rank < host_of_rank.size(); ++rank) {
    HostId machine = machine_of(rank);
    int32_t cores = cores_of(machine);
    if (threads_on[machine] <= cores) continue;
    // Ranks that poll look busy, so where they divide evenly a real scheduler sees no reason to move one.
    // Then each core is a group, and one can idle while two ranks compute on another.
    int32_t groups = settings.ranks_keep_cores && (scenario.teams == nullptr || scenario.teams->empty()) &&
                             std::fmod(threads_on[machine], cores) == 0
                         ? cores
                         : 1;
    auto [number, is_new] = numbers.try_emplace({machine, placed[machine]++ % groups}, groups_.size());
    if (is_new)
      groups_.push_back({cores / groups, 0, settings.crowded_efficiency, settings.waiting_holds_core});
    CoreGroup& group = groups_[group_of_rank_[rank] = number->second];
    ++group.ranks;
    group.threads += threads_of(rank);
  }
}

}  // namespace ti::node
