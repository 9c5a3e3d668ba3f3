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

const Path& PathFinder::work_out(HostId source, HostId destination) {
  if (std::exchange(ends_of_path_, {source, destination}) == std::pair(source, destination)) return path_;
  const Settings& settings = scenario_.settings;
  auto bandwidth = [&](LinkId link) { return links_[link].bandwidth * scenario_.bandwidth_scale; };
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
