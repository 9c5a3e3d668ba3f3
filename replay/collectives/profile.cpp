#include "replay/collectives/profile.h"

#include <fmt/core.h>

#include "support/error.h"
#include "support/nearest.h"

namespace ti {
namespace {

const Profile* const profiles[] = {&simgrid_profile, &openmpi_profile, &openmpi5_profile, &mpich_profile,
                                   &cray_mpich_profile};

}  // namespace

Settings real_library_defaults() {
  Settings settings;
  settings.network.envelope = 32;
  settings.network.send_gap = 1 / 20e6;
  settings.within_host = settings.network;
  settings.models_nodes = true;
  settings.weight_s = settings.tcp_gamma = settings.cross_traffic = 0;
  settings.ordered_messages = settings.receives_first = true;
  settings.idle_share = 0.005;
  settings.test_seconds = settings.iprobe_seconds = 1e-7;
  settings.reduce_seconds_per_byte = 1 / 5e9;
  settings.copy_seconds_per_byte = 1 / 10e9;
  return settings;
}

void use_transport(const Profile& profile, Transport transport, Settings& settings) {
  if (profile.eager_limits == nullptr) return;
  // These two match messages themselves, so every library has their limits.
  constexpr int64_t psm2_limits[] = {64000, 16000};
  constexpr int64_t ofi_limit = 16384;
  for (bool within_host : {false, true}) {
    EagerLimits limits = transport == Transport::psm2 ? EagerLimits{psm2_limits[within_host ? 1 : 0]}
                         : transport == Transport::ofi && !within_host
                             ? EagerLimits{ofi_limit}
                             : profile.eager_limits(transport, within_host);
    Protocol& protocol = within_host ? *settings.within_host : settings.network;
    protocol.set_eager_limit(limits.send);
    if (limits.isend < limits.send) protocol.isend_eager_below = limits.isend + 1;
    bool sender_writes = !within_host && (transport == Transport::tcp || transport == Transport::psm2);
    protocol.driver = sender_writes ? Driver::both_ranks : Driver::receiver;
  }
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
