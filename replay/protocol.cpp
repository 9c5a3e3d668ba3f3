#include "replay/protocol.h"

namespace ti {
namespace {

bool costs_processor_time(const Protocol& protocol) {
  return !protocol.send_overhead.steps.empty() || !protocol.isend_overhead.steps.empty() ||
         !protocol.recv_overhead.steps.empty() || protocol.send_tail > 0;
}

}  // namespace

Protocols::Protocols(const Scenario& scenario)
    : settings_(scenario.settings),
      hosts_(scenario.platform->hosts().data()),
      host_of_rank_(scenario.host_of_rank->data()),
      added_latency_(scenario.added_latency),
      has_overheads_(settings_.fixed_overhead || costs_processor_time(settings_.network) ||
                     (settings_.within_host && costs_processor_time(*settings_.within_host)) ||
                     settings_.any_host_has_overheads()) {}

Protocols::Size Protocols::look_up(const Protocol& protocol, int64_t bytes) {
  auto with_envelope = static_cast<double>(bytes + protocol.envelope);
  double efficiency = protocol.bandwidth_factor.at(with_envelope);
  Size size{.protocol = &protocol,
            .data_factor = protocol.latency_factor.at(with_envelope),
            .eager_factor = protocol.latency_factor.at(with_envelope),
            .handshake = has_handshake(protocol, bytes),
            .amount = with_envelope / efficiency,
            .after_first = static_cast<double>(std::max<int64_t>(bytes - 1, 0)) / efficiency};
  if (!size.handshake) return size;
  size.signal_factor = 1;
  if (protocol.latency_factor.steps.empty()) return size;
  // Factors are measured on whole messages, so they hold the handshake already. Its two signals are empty
  // messages, and the data has the rest.
  double empty = protocol.latency_factor.at(static_cast<double>(std::max<int64_t>(protocol.envelope, 1)));
  size.signal_factor = std::min(empty, size.data_factor / 3);
  size.data_factor -= 2 * size.signal_factor;
  return size;
}

}  // namespace ti
