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
extern const Profile openmpi_profile;
extern const Profile mpich_profile;

// What the real libraries have in common. Each limit is the largest message that is sent eagerly.
Settings real_library_defaults(int64_t network_eager_limit, int64_t shared_memory_eager_limit);

std::vector<std::string> profile_names();
// Throws InputError.
const Profile& find_profile(const std::string& name);

}  // namespace ti
