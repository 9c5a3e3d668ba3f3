// What a flow between two hosts meets on its way.
#pragma once

#include <algorithm>
#include <vector>

#include "replay/flow/sharing.h"
#include "replay/scenario.h"

namespace ti::flow {

struct Path {
  double latency = 0;
  double penalty = 1;
  double cap = never;
  std::vector<LinkLoad> loads;
};

class PathFinder {
 public:
  explicit PathFinder(const Scenario& scenario)
      : scenario_(scenario), platform_(*scenario.platform), links_(platform_.links().data()) {}

  double latency(HostId source, HostId destination) {
    double sum = 0;
    for (LinkId link : route(source, destination)) sum += links_[link].latency;
    return sum * scenario_.latency_scale;
  }

  // Valid until the next call.
  const Path& find(HostId source, HostId destination) {
    const Settings& settings = scenario_.settings;
    double latency = 0;
    double narrowest = never;
    path_.loads.clear();
    for (LinkId link : route(source, destination)) {
      latency += links_[link].latency;
      narrowest = std::min(narrowest, links_[link].bandwidth);
      add_load(link, 1);
    }
    latency *= scenario_.latency_scale;
    path_.latency = latency;
    path_.penalty = latency > 0 ? latency : 1;
    if (latency > 0 && settings.weight_s > 0)
      for (LinkId link : route_)
        path_.penalty += settings.weight_s / (links_[link].bandwidth * scenario_.bandwidth_scale);
    path_.cap = settings.tcp_gamma > 0 ? narrowest * scenario_.bandwidth_scale : never;
    if (settings.tcp_gamma > 0 && latency > 0)
      path_.cap = std::min(path_.cap, settings.tcp_gamma / (2 * latency));
    if (settings.cross_traffic > 0)
      for (LinkId link : route(destination, source)) add_load(link, settings.cross_traffic);
    return path_;
  }

 private:
  const std::vector<LinkId>& route(HostId source, HostId destination) {
    route_.clear();
    platform_.route(source, destination, route_);
    return route_;
  }

  void add_load(LinkId link, double load) {
    for (LinkLoad& known : path_.loads) {
      if (known.link != link) continue;
      known.load = links_[link].fatpipe ? std::max(known.load, load) : known.load + load;
      return;
    }
    path_.loads.push_back({link, load});
  }

  const Scenario& scenario_;
  const Platform& platform_;
  const Link* links_;
  std::vector<LinkId> route_;
  Path path_;
};

}  // namespace ti::flow
