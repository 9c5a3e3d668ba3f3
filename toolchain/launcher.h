// How ticc's own MPI programs, which are linked with no library, run under the user's launcher.
#pragma once

#include "toolchain/command.h"

namespace ti::toolchain {

// What started this process, by the variables that it left.
struct Launcher {
  int processes = 0;   // Zero without one.
  std::string mark;    // A variable that it gives each process, and does not have itself.
  std::string family;  // Of the only MPI libraries that understand it. Empty if any may.
};

Launcher find_launcher();

// Loads the user's MPI library, then lib/MODULE-FAMILY.so, and finds `symbol` there. Throws
// std::runtime_error.
void* load_for_launcher(const Launcher& launcher, const std::string& module, const char* symbol);

}  // namespace ti::toolchain
