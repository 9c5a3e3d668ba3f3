#include <algorithm>
#include <cstdlib>

#include "platform/load.h"
#include "support/error.h"

// Sizes up to the limits are valid, but take too long to build many times a second.
static bool has_large_sizes(std::string_view text) {
  for (std::string_view attribute : {"radical", "topo_parameters"})
    for (size_t at = text.find(attribute); at != std::string_view::npos; at = text.find(attribute, at + 1)) {
      int digits = 0;
      for (char letter : text.substr(at, 60))
        if ((digits = letter >= '0' && letter <= '9' ? digits + 1 : 0) > 3) return true;
    }
  return false;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (has_large_sizes({data, size})) return -1;
  try {
    std::unique_ptr<ti::Network> platform = ti::parse_platform({data, size}, "fuzz.xml");
    ti::HostId hosts = platform->hosts().size();
    ti::HostId stride = std::max(hosts / 8, 1U);
    for (ti::HostId from = 0; from < hosts; from += stride) {
      if (!platform->find_host(platform->host_name(from))) std::abort();
      for (ti::HostId to = 0; to < hosts; to += stride) {
        std::vector<ti::LinkId> route;
        platform->route(from, hosts - 1 - to, route);
        for (ti::LinkId link : route)
          if (link >= platform->links().size() || !(platform->links()[link].bandwidth > 0)) std::abort();
        if (!route.empty()) platform->link_name(route.back());
      }
    }
  } catch (const ti::InputError&) {
  }
  return 0;
}
