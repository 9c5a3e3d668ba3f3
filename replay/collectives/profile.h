// A profile is an MPI library's behaviour: its protocols, its default costs and its collective algorithms.
#pragma once

#include <string>
#include <vector>

#include "replay/collectives/library.h"
#include "replay/settings.h"

namespace ti {

struct Profile {
  const char* name;
  Settings (*defaults)();
  collectives::Chooser choose;
};

extern const Profile simgrid_profile;

std::vector<std::string> profile_names();
// Throws InputError.
const Profile& find_profile(const std::string& name);

}  // namespace ti
