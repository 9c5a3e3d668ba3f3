#include "replay/collectives/profile.h"

#include <fmt/core.h>

#include "support/error.h"
#include "support/nearest.h"

namespace ti {
namespace {

const Profile* const profiles[] = {&simgrid_profile};

}  // namespace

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
