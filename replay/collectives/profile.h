// A profile is an MPI library's behaviour: its protocols, its default costs and its collective algorithms.
#pragma once

#include <string>
#include <vector>

#include "replay/collectives/library.h"
#include "replay/settings.h"

namespace ti {

// What carries a library's messages between hosts.
enum class Transport : uint8_t { tcp, ucx, psm2, ofi };
inline constexpr std::string_view transport_names[] = {"tcp", "ucx", "psm2", "ofi"};

// The largest messages that are sent eagerly.
struct EagerLimits {
  int64_t send = 0;
  int64_t isend = send;
};

// UCX works its limit out from the machine. This is what it chooses for shared memory.
inline constexpr int64_t ucx_eager_limit = 8255;

struct Profile {
  const char* name;
  Settings (*defaults)();
  // Null if the transport changes nothing.
  EagerLimits (*eager_limits)(Transport transport, bool within_host);
  collectives::Chooser choose;
};

extern const Profile simgrid_profile;
extern const Profile openmpi_profile;
extern const Profile openmpi5_profile;
extern const Profile mpich_profile;
extern const Profile cray_mpich_profile;

// What the real libraries have in common, before they have a transport.
Settings real_library_defaults();
// Sets the protocols that the library has on that transport.
void use_transport(const Profile& profile, Transport transport, Settings& settings);

std::vector<std::string> profile_names();
// Throws InputError.
const Profile& find_profile(const std::string& name);

}  // namespace ti
