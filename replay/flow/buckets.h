// Links that are shaped by a token bucket. While such a link is idle it saves up credit, at its own rate and
// up to a limit, and the next flow passes that many bytes at once.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "replay/flow/path.h"

namespace ti::flow {

class Buckets {
 public:
  explicit Buckets(const Scenario& scenario) : scenario_(scenario) {}

  bool in_use() const { return !buckets_.empty(); }

  // What is left of `amount` bytes that reach the links at `time`.
  double begin(const Path& path, double amount, double burst, double time) {
    double credit = std::min(amount * (1 - 1e-9), burst);
    for (const LinkWeight& use : path.demand.weights) {
      Bucket& bucket = buckets_[use.link];
      double rate = scenario_.platform->links()[use.link].bandwidth * scenario_.bandwidth_scale;
      if (bucket.flows++ == 0)
        bucket.credit = std::min(burst, bucket.credit + rate * (time - bucket.idle_since));
      credit = std::min(credit, bucket.credit);
    }
    for (const LinkWeight& use : path.demand.weights) buckets_[use.link].credit -= credit;
    return amount - credit;
  }

  void end(const Path& path, double time) {
    for (const LinkWeight& use : path.demand.weights) {
      Bucket& bucket = buckets_[use.link];
      --bucket.flows;
      bucket.idle_since = time;
    }
  }

 private:
  struct Bucket {
    double credit = 0;
    double idle_since = -never;
    uint32_t flows = 0;
  };

  const Scenario& scenario_;
  std::unordered_map<LinkId, Bucket> buckets_;
};

}  // namespace ti::flow
