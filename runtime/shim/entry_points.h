// The shim's MPI_X, PMPI_X and dlsym. They only jump, so they suit any library's arguments.
#pragma once

#include "runtime/attachment.h"

namespace ti::runtime::shim {

inline constexpr int dlsym_index = -1;

extern "C" {
// Where each function jumps to. At first that is code which asks `shim_find_target`.
extern Functions shim_targets;

// Gets a function's index, its return address and its first two arguments.
void* shim_find_target(int index, void* caller, void* first, const char* second);
}

}  // namespace ti::runtime::shim
