#include "toolchain/launcher.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "toolchain/install.h"
#include "toolchain/launcher_variables.h"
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
  if (auto size = number_in(open_mpi_variables.ranks)) return {*size, open_mpi_variables.rank, "openmpi"};
  if (auto size = number_in(mpich_variables.ranks))
    return {*size, mpich_variables.rank, number_in(mpich_variables.ranks_on_node) ? "mpich" : ""};
  if (number_in(pmix_rank)) return {number_in(slurm_variables.ranks).value_or(0), pmix_rank, ""};
  return {};
}

void* load_for_launcher(const Launcher& launcher, const std::string& module, const char* symbol) {
  MpiWish wish{launcher.family, true, folder_of_launcher()};
  // Of two libraries on the PATH, MPICH's is the likelier to speak PMI, and Open MPI's PMIx.
  if (wish.family.empty() && !launcher.mark.empty())
    wish = {launcher.mark == mpich_variables.rank ? "mpich" : "openmpi", false};
  MpiLibrary library = find_mpi_library(wish);
  load_library(library);
  void* loaded = load(install_prefix() / "lib" / (module + "-" + library.family + ".so"));
  void* found = loaded != nullptr ? dlsym(loaded, symbol) : nullptr;
  if (found == nullptr) throw std::runtime_error(dlerror());
  return found;
}

}  // namespace ti::toolchain
