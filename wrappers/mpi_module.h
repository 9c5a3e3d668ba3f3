// flang cannot read the mpi.mod that gfortran made, so it gets one of ours.
#pragma once

#include "wrappers/toolchain.h"

namespace ti::wrappers {

// The folder that has it. It is made on first use, in the user's cache. Throws std::runtime_error.
std::string flang_module_folder(const Toolchain& tools);

}  // namespace ti::wrappers
