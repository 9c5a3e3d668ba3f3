// A project's flags are written for mpicc's compiler, which is mostly GCC. This fits them to clang and flang.
#pragma once

#include "wrappers/arguments.h"

namespace ti::wrappers {

// Drops the flags that LLVM does not know, if they only tune or diagnose. A C or C++ source that needs any
// other goes to mpicc's own compiler, with a note.
void fit_flags(Toolchain& tools, Request& request);

}  // namespace ti::wrappers
