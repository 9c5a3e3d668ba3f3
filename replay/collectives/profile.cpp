#include "replay/collectives/profile.h"

#include <fmt/core.h>

#include "support/error.h"
#include "support/nearest.h"

namespace ti {
namespace {

const Profile* const profiles[] = {&simgrid_profile, &openmpi_profile, &mpich_profile};

}  // namespace

Settings real_library_defaults(int64_t network_eager_limit, int64_t shared_memory_eager_limit) {
  Settings settings;
  settings.network.envelope = 32;
  settings.within_host = settings.network;
  settings.network.set_eager_limit(network_eager_limit);
  settings.within_host->set_eager_limit(shared_memory_eager_limit);
  settings.weight_s = settings.tcp_gamma = settings.cross_traffic = 0;
  settings.ordered_messages = settings.receives_first = true;
  settings.idle_share = 0.005;
  settings.test_seconds = settings.iprobe_seconds = 1e-7;
  settings.reduce_seconds_per_byte = 1 / 5e9;
  settings.copy_seconds_per_byte = 1 / 10e9;
  return settings;
}

std::vector<std::string> profile_names() {
  std::vector<std::string> names;
  for (const Profile* profile : profiles) names.emplace_back(profile->name);
  return names;
}

const Profile& find_profile(const std::string& name) {
  for (const Profile* profile : profiles)
    if (profile->name == name) return *profile;
  throw InputError(fmt::format("unknown profile '{}'{}", name, did_you_mean(name, profile_names())));
}

}  // namespace ti
