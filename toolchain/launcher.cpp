#include "toolchain/launcher.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "toolchain/install.h"
#include "toolchain/mpi_library.h"

namespace ti::toolchain {
namespace {

// A launcher that was started by its path need not be on the PATH. Its library's mpicc stands beside it.
std::string folder_of_launcher() {
  std::error_code unknown;
  auto parent = std::filesystem::read_symlink("/proc/" + std::to_string(getppid()) + "/exe", unknown);
  for (const char* name : {"hydra_", "orte", "prte"})
    if (parent.filename().string().starts_with(name)) return parent.parent_path();
  return {};
}

// Open MPI's own plugins look for its symbols in the global scope.
void* load(const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL); }

// Finds each file as the linker would. Some, such as libm.so, are only the linker's scripts.
void load_library(const MpiLibrary& library) {
  std::string failures;
  for (const std::string& name : values_of(library.c.link_flags, "-l")) {
    std::string file = "lib" + name + ".so";
    Words folders = values_of(library.c.link_flags, "-L");
    auto folder = std::ranges::find_if(
        folders, [&](const std::string& each) { return std::filesystem::exists(each + "/" + file); });
    if (load(folder != folders.end() ? *folder + "/" + file : file) == nullptr)
      failures.append("; ").append(dlerror());
  }
  if (dlsym(RTLD_DEFAULT, "PMPI_Comm_rank") == nullptr)
    throw std::runtime_error("cannot load the MPI library of " + library.mpicc.string() + failures);
}

}  // namespace

Launcher find_launcher() {
  auto number = [](const char* name) { return std::atoi(variable(name).c_str()); };
  if (int size = number("OMPI_COMM_WORLD_SIZE")) return {size, "OMPI_COMM_WORLD_RANK", "openmpi"};
  // Of the launchers that speak PMI, only MPICH's own sets the second.
  if (int size = number("PMI_SIZE")) return {size, "PMI_RANK", number("MPI_LOCALNRANKS") != 0 ? "mpich" : ""};
  if (!variable("PMIX_RANK").empty()) return {number("SLURM_STEP_NUM_TASKS"), "PMIX_RANK", ""};
  return {};
}

void* load_for_launcher(const Launcher& launcher, const std::string& module, const char* symbol) {
  MpiWish wish{launcher.family, true, folder_of_launcher()};
  // Of two libraries on the PATH, MPICH's is the likelier to speak PMI, and Open MPI's PMIx.
  if (wish.family.empty() && !launcher.mark.empty())
    wish = {launcher.mark == "PMI_RANK" ? "mpich" : "openmpi", false};
  MpiLibrary library = find_mpi_library(wish);
  load_library(library);
  void* loaded = load(install_prefix() / "lib" / (module + "-" + library.family + ".so"));
  void* found = loaded != nullptr ? dlsym(loaded, symbol) : nullptr;
  if (found == nullptr) throw std::runtime_error(dlerror());
  return found;
}

}  // namespace ti::toolchain
