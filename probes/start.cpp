// usage: ticc-probe [SECONDS [FAMILY]]
// Loads the user's MPI library, and runs the build of the benchmark that fits it.

#include <cstdio>
#include <exception>

#include "toolchain/launcher.h"

int main(int argc, char** argv) try {
  ti::toolchain::Launcher launcher = ti::toolchain::find_launcher();
  if (argc > 2) launcher.family = argv[2];
  void* benchmark = ti::toolchain::load_for_launcher(launcher, "ticc-probe", "main");
  return reinterpret_cast<int (*)(int, char**)>(benchmark)(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ti: error: %s\n", error.what());
  return 2;
}
