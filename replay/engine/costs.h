// Which protocol and which overheads apply between two ranks.
#pragma once

#include <algorithm>

#include "replay/scenario.h"

namespace ti::engine {

class Costs {
 public:
  explicit Costs(const Scenario& scenario)
      : settings_(scenario.settings),
        hosts_(scenario.platform->hosts().data()),
        host_of_rank_(scenario.host_of_rank->data()),
        loggp_(scenario.options.model == Model::loggp),
        fixed_overhead_(loggp_ ? scenario.options.loggp.overhead : std::nullopt),
        has_overheads_(fixed_overhead_ || has_overheads(settings_.network) ||
                       (settings_.within_host && has_overheads(*settings_.within_host)) ||
                       std::ranges::any_of(settings_.host_overheads, [](const HostOverheads& own) {
                         return own.send || own.isend || own.recv;
                       })) {}

  HostId host_of(Rank rank) const { return host_of_rank_[rank]; }
  double speed_of(Rank rank) const { return hosts_[host_of(rank)].speed; }

  const Protocol& protocol(Rank a, Rank b) const {
    return settings_.within_host && host_of(a) == host_of(b) ? *settings_.within_host : settings_.network;
  }

  bool has_overheads() const { return has_overheads_; }

  double send_overhead(Rank rank, Rank peer, int64_t bytes, bool blocking, bool detached) const {
    if (fixed_overhead_) return *fixed_overhead_;
    if (!blocking) return overhead(rank, &HostOverheads::isend, protocol(rank, peer).isend_overhead, bytes);
    return detached ? overhead(rank, &HostOverheads::send, protocol(rank, peer).send_overhead, bytes) : 0;
  }

  double send_tail(Rank rank, Rank peer) const {
    return fixed_overhead_ ? 0 : protocol(rank, peer).send_tail;
  }

  double recv_overhead(Rank rank, Rank peer, int64_t bytes, bool detached) const {
    if (fixed_overhead_) return *fixed_overhead_;
    return detached ? overhead(rank, &HostOverheads::recv, protocol(rank, peer).recv_overhead, bytes) : 0;
  }

  // How long a sleep of `seconds` lasts.
  double sleep(double seconds) const {
    if (seconds <= 0) return 0;
    return loggp_ ? seconds : std::max(seconds, settings_.precision);
  }

 private:
  static bool has_overheads(const Protocol& protocol) {
    return !protocol.send_overhead.steps.empty() || !protocol.isend_overhead.steps.empty() ||
           !protocol.recv_overhead.steps.empty() || protocol.send_tail > 0;
  }

  double overhead(Rank rank, std::optional<SizeCosts> HostOverheads::* kind, const SizeCosts& usual,
                  int64_t bytes) const {
    uint32_t index = hosts_[host_of(rank)].properties;
    bool own = index < settings_.host_overheads.size() && settings_.host_overheads[index].*kind;
    return sleep((own ? *(settings_.host_overheads[index].*kind) : usual).at(static_cast<double>(bytes)));
  }

  const Settings& settings_;
  const Host* hosts_;
  const HostId* host_of_rank_;
  bool loggp_;
  std::optional<double> fixed_overhead_;
  bool has_overheads_;
};

}  // namespace ti::engine
