#include <cstdlib>

#include "platform/builtin.h"
#include "replay/config/config.h"
#include "support/error.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const std::unique_ptr<ti::Network> platform = ti::make_builtin_cluster({});
  try {
    ti::Warnings warnings;
    ti::Settings settings =
        ti::configure({ti::simgrid_profile}, *platform, {{data, size}}, warnings).settings;
    if (!(settings.network.bandwidth_factor.at(1000) > 0) || settings.network.envelope < 0) std::abort();
  } catch (const ti::InputError&) {
  }
  return 0;
}
