// Who sends how much to whom, in what sizes, over which links.
#pragma once

#include <span>

#include "analysis/report/explanation.h"

namespace ti::report {

class Routes {
 public:
  explicit Routes(const Scenario& scenario);

  // Valid until the next call.
  std::span<const LinkId> between(Rank source, Rank destination);
  // Empty if the way has no link that messages share.
  std::optional<LinkId> busiest(Rank source, Rank destination, const TrafficSummary& traffic);

 private:
  const Platform& platform_;
  const std::vector<HostId>& host_of_rank_;
  std::vector<Hop> uniform_;
  std::vector<LinkId> links_;
};

class TrafficCounter {
 public:
  TrafficCounter(const Scenario& scenario, Routes& routes);

  void add(Rank from, Rank to, int64_t bytes_of_each, Traffic traffic, int64_t times);
  // Returns the bytes of one time.
  double add_to_all(Rank from, const Communicator& comm, const Exchange& sends, int64_t times);
  TrafficSummary conclude(double seconds) &&;

 private:
  const Scenario& scenario_;
  Routes& routes_;
  TrafficSummary summary_;
  int cell_shift_ = 0;
  std::vector<double> link_bytes_;
};

}  // namespace ti::report
