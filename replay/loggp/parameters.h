// LogGP's L and G for one message, from the platform or the user's flags.
#pragma once

#include <algorithm>
#include <vector>

#include "replay/engine/costs.h"
#include "replay/engine/size_cache.h"

namespace ti::loggp {

class Parameters {
 public:
  struct Cost {
    double latency;
    double wire;  // From the first byte to the last.
  };

  Parameters(const Scenario& scenario, const engine::Costs& costs)
      : scenario_(scenario),
        overrides_(scenario.options.loggp),
        costs_(costs),
        platform_(*scenario.platform),
        links_(platform_.links().data()) {
    if (!platform_.uniform_route().empty()) uniform_ = measure(0, 1);
  }

  double gap() const { return overrides_.gap.value_or(0); }

  TI_INLINE Cost of(Rank source, Rank destination, int64_t bytes) {
    const Protocol& protocol = costs_.protocol(source, destination);
    const Size& size = sizes_.find(
        protocol, bytes, [this](const Protocol& used, int64_t sent) { return look_up(used, sent); });
    HostId from = costs_.host_of(source);
    HostId to = costs_.host_of(destination);
    Route route = uniform_ && from != to ? *uniform_ : measure(from, to);
    return {route.latency * size.latency_factor + size.fixed.latency,
            size.wire_bytes * route.seconds_per_byte + size.fixed.wire};
  }

 private:
  struct Route {
    double latency = 0;
    double seconds_per_byte = 0;  // On its narrowest link.
  };

  [[gnu::noinline]] Route measure(HostId source, HostId destination) {
    Route route;
    route_.clear();
    platform_.route(source, destination, route_);
    for (LinkId link : route_) {
      route.latency += links_[link].latency;
      route.seconds_per_byte = std::max(route.seconds_per_byte, 1 / links_[link].bandwidth);
    }
    return route;
  }

  // What depends on the size alone. A flag's value goes into `fixed`, and zeroes the platform's share.
  struct Size {
    double latency_factor = 0;
    double wire_bytes = 0;
    Cost fixed = {};
  };

  Size look_up(const Protocol& protocol, int64_t bytes) const {
    auto with_envelope = static_cast<double>(bytes + protocol.envelope);
    double later_bytes = static_cast<double>(std::max<int64_t>(bytes - 1, 0)) / scenario_.bandwidth_scale;
    return {overrides_.latency ? 0 : protocol.latency_factor.at(with_envelope) * scenario_.latency_scale,
            overrides_.gap_per_byte ? 0 : later_bytes / protocol.bandwidth_factor.at(with_envelope),
            {overrides_.latency.value_or(0) * scenario_.latency_scale + scenario_.added_latency,
             overrides_.gap_per_byte.value_or(0) * later_bytes}};
  }

  const Scenario& scenario_;
  const LogGpOverrides& overrides_;
  const engine::Costs& costs_;
  const Platform& platform_;
  const Link* links_;
  std::vector<LinkId> route_;
  std::optional<Route> uniform_;
  engine::SizeCache<Size> sizes_;
};

}  // namespace ti::loggp
