// SimGrid has one protocol, so <config> holds that of the network, or of the only node. The rest goes into
// properties of the zone, which SimGrid ignores.
#include <fmt/core.h>

#include "analysis/calibration/calibration.h"
#include "analysis/calibration/published_fit.h"
#include "platform/builtin.h"
#include "replay/config/values.h"
#include "support/text.h"

namespace ti::calibration {
namespace {

// Closer than this to 1 or to 2, the difference is within the noise.
constexpr double shared_medium = 1.08;
constexpr double full_duplex = 1.96;

std::string prop(const std::string& key, const std::string& value) {
  return fmt::format("    <prop id=\"{}\" value=\"{}\"/>\n", key, value);
}

std::string rate(double bytes_per_second) { return fmt::format("{:.6g}MBps", bytes_per_second / 1e6); }
std::string duration(double seconds) { return fmt::format("{:.6g}us", seconds * 1e6); }

std::string props(const std::vector<Property>& keys) {
  std::string text;
  for (const Property& key : keys) text += prop(key.key, key.value);
  return text;
}

std::string driver_prop(const std::string& prefix, const PathFit& fit) {
  return fit.driver ? prop(prefix + "progress", std::string(driver_names[static_cast<int>(*fit.driver)]))
                    : "";
}

// What SimGrid's protocol lacks.
std::string extra_props(const std::string& prefix, const Protocol& protocol) {
  return prop(prefix + "envelope", std::to_string(protocol.envelope)) +
         prop(prefix + "send-tail", duration(protocol.send_tail)) +
         prop(prefix + "burst", fmt::format("{:.0f}", protocol.burst)) +
         prop(prefix + "send-buffer", fmt::format("{:.0f}", protocol.send_buffer)) +
         prop(prefix + "receive-window", fmt::format("{:.0f}", protocol.receive_window)) +
         prop(prefix + "send-load", fmt::format("{:.3g}", protocol.send_load)) +
         prop(prefix + "one-queue", protocol.one_queue ? "yes" : "no");
}

std::string protocol_props(const std::string& prefix, const Protocol& protocol) {
  std::vector<Property> keys = {
      {prefix + "async-small-thresh", std::to_string(protocol.eager_below)},
      {prefix + "send-is-detached-thresh", std::to_string(protocol.detached_below)}};
  config::add_tables(keys, prefix, protocol);
  return props(keys);
}

// What a path within a node is like if none was measured.
Protocol plain_protocol(const Protocol& network) {
  Protocol protocol{.latency_factor = {{{0, 1}}}, .bandwidth_factor = {{{0, 1}}}};
  protocol.set_eager_limit(network.eager_below - 1);
  return protocol;
}

std::string own_props(const Calibration& calibration) {
  const Measurements& measured = calibration.measured;
  std::string text =
      prop("ti/calibrated", "yes") + prop("ti/ranks-per-node", std::to_string(measured.ranks_per_node));
  if (!calibration.doubts.empty()) text += prop("ti/noisy", "yes");
  if (calibration.network && measured.one_machine)
    text += prop("ti/shared-cores", std::to_string(measured.cores));
  if (calibration.waiting_holds_core) text += prop("ti/waiting-holds-core", "yes");
  if (calibration.crowded_overhead > 0)
    text += prop("ti/ranks-keep-cores", "yes") +
            prop("ti/crowded-overhead", fmt::format("{:.3g}", calibration.crowded_overhead));
  if (calibration.crowded_efficiency < 1)
    text += prop("ti/crowded-efficiency", fmt::format("{:.3g}", calibration.crowded_efficiency));
  if (measured.work_rate > 0) text += prop("ti/work-rate", fmt::format("{:.4g}", measured.work_rate));
  if (measured.jitter > 0) text += prop("ti/jitter", fmt::format("{:.3g}", measured.jitter));
  if (measured.reduce_rate > 0) text += prop("ti/reduce-rate", rate(measured.reduce_rate));
  if (measured.copy_rate > 0) text += prop("ti/copy-rate", rate(measured.copy_rate));
  const PathFit& main = calibration.network ? *calibration.network : *calibration.host;
  if (main.protocol.burst > 0) text += protocol_props("ti/", main.protocol);
  text += extra_props("ti/", main.protocol) + driver_prop("ti/", main) +
          prop("ti/connect-time", duration(measured.connect_time));
  if (!calibration.network) return text;
  Protocol within = calibration.host ? calibration.host->protocol : plain_protocol(main.protocol);
  return text + prop("ti/host/connect-time", "0") + protocol_props("ti/host/", within) +
         extra_props("ti/host/", within) +
         driver_prop("ti/host/", calibration.host.value_or(PathFit{.driver = Driver::receiver}));
}

// One link caps each message, and another is what all messages share. If the ranks measured did not fill
// that one, it is taken to grow with the cores.
std::string single_node(const Measurements& measured, const Capacity& capacity) {
  double pairs = std::max(measured.cores, measured.ranks) / 2.0;
  double total = capacity.crowd                                                 ? *capacity.crowd
                 : capacity.duplex < shared_medium && capacity.crowd_ranks == 0 ? 1
                                                                                : capacity.duplex * pairs;
  return fmt::format(
      "    <host id=\"node-0\" speed=\"1Gf\" core=\"{}\"/>\n"
      "    <link id=\"one-message\" bandwidth=\"{}\" latency=\"{}\" sharing_policy=\"FATPIPE\"/>\n"
      "    <link id=\"all-messages\" bandwidth=\"{}\" latency=\"0us\"/>\n"
      "    <route src=\"node-0\" dst=\"node-0\" symmetrical=\"NO\">\n"
      "      <link_ctn id=\"one-message\"/>\n"
      "      <link_ctn id=\"all-messages\"/>\n"
      "    </route>\n",
      measured.cores, rate(capacity.bandwidth), duration(capacity.latency), rate(total * capacity.bandwidth));
}

std::string cluster_element(uint32_t nodes, int cores, const Link& cable, const std::string& sharing,
                            const Link& loopback) {
  return fmt::format(
      "    <cluster id=\"nodes\" prefix=\"node-\" suffix=\"\" radical=\"0-{}\" speed=\"1Gf\" core=\"{}\"\n"
      "             bw=\"{}\" lat=\"{}\"{}\n"
      "             loopback_bw=\"{}\" loopback_lat=\"{}\"/>\n",
      nodes - 1, cores, rate(cable.bandwidth), duration(cable.latency / 2), sharing, rate(loopback.bandwidth),
      duration(loopback.latency));
}

std::string limiter_attribute(double bandwidth) {
  return fmt::format(" limiter_link=\"{}\"", rate(bandwidth));
}

std::string cluster(const Calibration& calibration, uint32_t nodes) {
  const Capacity& network = calibration.network->capacity;
  std::string sharing;
  if (network.duplex < shared_medium)
    sharing += " sharing_policy=\"SHARED\"";
  else if (network.duplex < full_duplex)
    sharing += limiter_attribute(network.duplex * network.bandwidth);
  if (network.crowd)
    sharing += fmt::format(" bb_bw=\"{}\" bb_lat=\"0us\"", rate(*network.crowd * network.bandwidth));
  Link host = calibration.host
                  ? Link{calibration.host->capacity.bandwidth, calibration.host->capacity.latency}
                  : assumed_shared_memory;
  return cluster_element(nodes, calibration.measured.cores, {network.bandwidth, network.latency}, sharing,
                         host);
}

std::string document(const std::string& origin, const std::string& config, const std::string& zone) {
  return fmt::format(
      "<?xml version=\"1.0\"?>\n"
      "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
      "<!-- Measured by ti calibrate {}. The hosts' speed is nominal. -->\n"
      "<platform version=\"4.1\">\n"
      "  <config>\n{}{}  </config>\n"
      "  <zone id=\"calibrated\" routing=\"Full\">\n{}  </zone>\n"
      "</platform>\n",
      origin, props({{"network/crosstraffic", "0"}, {"network/TCP-gamma", "0"}, {"network/weight-S", "0"}}),
      config, zone);
}

}  // namespace

std::string platform_xml(const Calibration& calibration, uint32_t nodes) {
  const Measurements& measured = calibration.measured;
  const PathFit& main = calibration.network ? *calibration.network : *calibration.host;
  return document(fmt::format("with {}, on {} ranks and {}", measured.library, measured.ranks,
                              counted(measured.nodes, "node")),
                  protocol_props("smpi/", main.for_simgrid),
                  own_props(calibration) + (calibration.network ? cluster(calibration, nodes)
                                                                : single_node(measured, main.capacity)));
}

std::string platform_xml(const PublishedFit& fit, uint32_t nodes) {
  BuiltinCluster machine = cluster_of(fit.figures, "smpi/");
  std::string for_both;
  std::string own = props({{"ti/calibrated", "yes"},
                           {"ti/published", "yes"},
                           {"ti/ranks-per-node", std::to_string(fit.cores.value_or(1))}});
  if (!fit.cores) own += prop("ti/enough-cores", "yes");
  for (const Property& key : machine.config)
    (key.key.starts_with("smpi/") ? for_both : own) += prop(key.key, key.value);
  return document(
      "--from, that is, fitted to saved benchmarks", for_both,
      own + cluster_element(nodes, fit.cores.value_or(1), {machine.bandwidth, machine.latency},
                            machine.limiter ? limiter_attribute(*machine.limiter) : "", machine.loopback));
}

}  // namespace ti::calibration
