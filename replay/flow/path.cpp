#include "replay/flow/path.h"

#include <algorithm>

namespace ti::flow {

PathFinder::PathFinder(const Scenario& scenario)
    : scenario_(scenario), links_(scenario.platform->links().data()) {
  std::vector<Hop> hops = scenario.platform->uniform_route();
  if (hops.empty()) return;
  for (size_t i = 0, forward = hops.size(); i < forward; ++i)
    hops.push_back({hops[i].first, hops[i].stride, !hops[i].at_destination});
  uniform_ = work_out(0, 1);
  for (const LinkWeight& weight : uniform_.demand.weights)
    uniform_hops_.push_back(
        *std::ranges::find(hops, weight.link, [](const Hop& hop) { return hop.link(0, 1); }));
}

const std::vector<LinkId>& PathFinder::route(HostId source, HostId destination) {
  route_.clear();
  scenario_.platform->route(source, destination, route_);
  return route_;
}

void PathFinder::add_load(LinkId link, double load) {
  for (LinkWeight& known : path_.demand.weights) {
    if (known.link != link) continue;
    known.weight = links_[link].fatpipe ? std::max(known.weight, load) : known.weight + load;
    return;
  }
  path_.demand.weights.push_back({link, load});
}

const Path& PathFinder::within(HostId host, Rank receiver, double share_in_memory) {
  LinkId core = scenario_.node_links->core_of_rank[receiver];
  LinkId memory = scenario_.node_links->memory(host);
  local_.demand.weights.assign({{core, 1}, {memory, share_in_memory}});
  local_.demand.cap_level = never;
  local_.demand.ceiling = std::min(bandwidth(core), bandwidth(memory) / share_in_memory);
  return local_;
}

const Path& PathFinder::through_memory(HostId host, double rate) {
  LinkId memory = scenario_.node_links->memory(host);
  local_.demand.weights.assign({{memory, 1}});
  local_.demand.cap_level = rate;
  local_.demand.ceiling = std::min(rate, bandwidth(memory));
  return local_;
}

const Path& PathFinder::of_many(const Path& path, double flows) {
  many_ = path;
  for (auto& [link, weight] : many_.demand.weights) {
    if (!links_[link].fatpipe) weight *= flows;
    many_.demand.ceiling = std::min(many_.demand.ceiling, bandwidth(link) / weight);
  }
  return many_;
}

const Path& PathFinder::work_out(HostId source, HostId destination) {
  if (std::exchange(ends_of_path_, {source, destination}) == std::pair(source, destination)) return path_;
  const Settings& settings = scenario_.settings;
  Demand& demand = path_.demand;
  demand.weights.clear();
  double latency = 0;
  double narrowest = never;
  for (LinkId link : route(source, destination)) {
    latency += links_[link].latency;
    narrowest = std::min(narrowest, bandwidth(link));
    add_load(link, 1);
  }
  if (scenario_.platform->sums_latency_backward(source, destination)) {
    latency = 0;
    for (size_t i = route_.size(); i-- > 0;) latency += links_[route_[i]].latency;
  }
  path_.latency = latency * scenario_.latency_scale;

  path_.penalty = 1;
  double cap = settings.tcp_gamma > 0 ? narrowest : never;
  if (source != destination && settings.cards > 1) cap = narrowest / settings.cards;
  path_.least_amount =
      source != destination && settings.message_gap > 0 ? narrowest * settings.message_gap : 0;
  if (path_.latency > 0) {
    path_.penalty = path_.latency;
    for (LinkId link : route_) path_.penalty += settings.weight_s / bandwidth(link);
    if (settings.tcp_gamma > 0) cap = std::min(cap, settings.tcp_gamma / (2 * path_.latency));
  }
  if (settings.cross_traffic > 0)
    for (LinkId link : route(destination, source)) add_load(link, settings.cross_traffic);

  demand.ceiling = demand.cap_level = cap * path_.penalty;
  for (auto& [link, weight] : demand.weights) {
    weight /= path_.penalty;
    demand.ceiling = std::min(demand.ceiling, bandwidth(link) / weight);
  }
  return path_;
}

}  // namespace ti::flow
