#include "platform/xml/resources.h"

#include <fmt/core.h>

#include "support/text.h"
#include "support/units.h"

namespace ti::xml {
namespace {

// A cluster has such a link if either of its figures is positive.
std::optional<Link> read_optional_link(const Element& element, const char* bandwidth, const char* latency) {
  Link link{element.amount(bandwidth, parse_bandwidth), element.amount(latency, parse_seconds)};
  if (link.bandwidth > 0) return link;
  if (link.latency > 0) element.fail(fmt::format("{} needs a {} above zero", latency, bandwidth));
  return std::nullopt;
}

}  // namespace

Host read_host(const Element& element) {
  std::vector<double> speeds = element.parsed("speed", [](std::string_view list) {
    std::vector<std::string_view> texts = split(list, ',');
    // "1,5Gf" would be a list of 1 flop/s and 5 Gflop/s, which nobody means.
    if (texts.size() == 2 && !texts[1].empty() && std::isalpha(static_cast<unsigned char>(texts[1].back())) &&
        texts[0].find_first_not_of("0123456789") == std::string_view::npos)
      parse_speed(list);
    std::vector<double> values;
    for (std::string_view text : texts) values.push_back(parse_speed(text));
    return values;
  });
  size_t pstate = element.integer("pstate", 0, 0);
  if (pstate >= speeds.size()) element.fail(fmt::format("there is no speed for pstate {}", pstate));
  Host host{speeds[pstate], element.integer("core", 1, 1)};
  if (element.has("availability")) host.speed *= element.positive("availability", parse_number);
  if (host.speed <= 0) element.fail("speed must be above zero");
  return host;
}

ClusterSpec read_cluster(const Element& element) {
  ClusterSpec spec{.id = element.text("id", ""),
                   .prefix = element.text("prefix", ""),
                   .suffix = element.text("suffix", ""),
                   .numbers = element.parsed("radical", parse_radical),
                   .host = read_host(element),
                   .link = {element.positive("bw", parse_bandwidth), element.amount("lat", parse_seconds)},
                   .topo_parameters = element.text("topo_parameters", "")};
  // SimGrid reads FATPIPE as SHARED here.
  spec.split_duplex = element.choice("sharing_policy", {"SPLITDUPLEX", "FULLDUPLEX", "SHARED", "FATPIPE"})
                          .ends_with("DUPLEX");
  if (double limiter = element.amount("limiter_link", parse_bandwidth); limiter > 0) spec.limiter = limiter;
  spec.loopback = read_optional_link(element, "loopback_bw", "loopback_lat");
  if (spec.loopback) spec.loopback->fatpipe = spec.loopback->loopback = true;
  spec.backbone = read_optional_link(element, "bb_bw", "bb_lat");
  bool fat_backbone = element.choice("bb_sharing_policy", {"SHARED", "FATPIPE"}) == "FATPIPE";
  if (spec.backbone) spec.backbone->fatpipe = fat_backbone;
  return spec;
}

}  // namespace ti::xml
