// What a flow between two hosts meets on its way.
#pragma once

#include <vector>

#include "replay/flow/sharing.h"
#include "replay/scenario.h"

namespace ti::flow {

struct Path {
  double latency = 0;
  double penalty = 1;
  double least_amount = 0;  // A shorter message takes as much of the cards as this many bytes.
  Demand demand;

  double seconds_alone(double amount) const { return amount * penalty / demand.ceiling; }
};

class PathFinder {
 public:
  explicit PathFinder(const Scenario& scenario);

  double latency(HostId source, HostId destination) {
    return (uniform_hops_.empty() || source == destination ? work_out(source, destination) : uniform_)
        .latency;
  }

  // Valid until the next call.
  const Path& find(HostId source, HostId destination) {
    if (uniform_hops_.empty() || source == destination) return work_out(source, destination);
    LinkWeight* weight = uniform_.demand.weights.data();
    for (const Hop& hop : uniform_hops_) weight++->link = hop.link(source, destination);
    return uniform_;
  }

  // For a message on a host that has a link for its memory, of which it loads that with a share.
  const Path& within(HostId host, Rank receiver, double share_in_memory);
  // For work on that memory, which one core does at `rate`.
  const Path& through_memory(HostId host, double rate);
  // For one flow that stands for several like ones on `path`. It has the share that each of them would.
  const Path& of_many(const Path& path, double flows);

  // What the flows on a link have to divide among them.
  double shared_bandwidth(LinkId link) const { return links_[link].fatpipe ? never : bandwidth(link); }

 private:
  double bandwidth(LinkId link) const { return links_[link].bandwidth * scenario_.bandwidth_scale; }
  const Path& work_out(HostId source, HostId destination);
  const std::vector<LinkId>& route(HostId source, HostId destination);
  void add_load(LinkId link, double load);

  const Scenario& scenario_;
  const Link* links_;
  std::vector<LinkId> route_;
  // A message asks twice, so the latest answer is kept.
  std::pair<HostId, HostId> ends_of_path_ = {-1, -1};
  Path path_;
  Path local_;
  Path many_;
  // Where all routes are alike: one path, and which link each of its weights is on.
  Path uniform_;
  std::vector<Hop> uniform_hops_;
};

}  // namespace ti::flow
