// From a platform's <config> and the --cfg options to the settings of a replay.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/platform.h"
#include "replay/collectives/profile.h"
#include "replay/settings.h"
#include "support/warnings.h"

namespace ti {

struct ProfileChoice {
  const Profile& profile;
  bool is_users = false;  // Otherwise smpi/coll-selector may choose another.
};

struct Configuration {
  const Profile* profile = nullptr;
  Settings settings;
  Link default_loopback{.bandwidth = 1e10, .fatpipe = true, .loopback = true};
  std::vector<std::string> algorithms;    // COLLECTIVE:ALGORITHM
  std::optional<int32_t> ranks_per_node;  // The platform's own way to place ranks.
  std::optional<double> recorded_speed;
  bool enough_cores = false;  // Each host has a core for each thread that is placed on it.
  bool noisy = false;         // Its calibration was.
};

// The command line wins over the platform, and both over the profile. Throws InputError for a key that is
// unknown, or that would change the result and is not modelled.
Configuration configure(const ProfileChoice& choice, const Platform& platform,
                        const std::vector<std::string>& cfg, Warnings& warnings);

}  // namespace ti
