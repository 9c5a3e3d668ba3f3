// A project's flags are written for mpicc's compiler, which is mostly GCC. This fits them to ours.
#pragma once

#include "wrappers/arguments.h"

namespace ti::wrappers {

// Drops the flags that LLVM does not know, if they only tune or diagnose. A C or C++ source that needs any
// other goes to mpicc's own compiler, with a note.
void fit_flags(Toolchain& tools, Request& request);

// Meson, for one, adds the flags of an installed Open MPI whichever library the compiler has. This puts the
// chosen library's headers before another family's, and drops that one's libraries.
void keep_to_own_mpi(const Toolchain& tools, Request& request);

}  // namespace ti::wrappers
