#include "support/process_group.h"

#include <dlfcn.h>

#include <cstdlib>

#include "support/error.h"
#include "support/install.h"

namespace ti {
namespace {

bool several(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::strtol(value, nullptr, 10) > 1;
}

}  // namespace

std::unique_ptr<ProcessGroup> join_process_group() {
  const char* library = several("OMPI_COMM_WORLD_SIZE") ? "openmpi" : several("PMI_SIZE") ? "mpich" : nullptr;
  if (library == nullptr) return nullptr;
  std::string path = install_prefix() / "lib" / (std::string("ticc-spread-") + library + ".so");
  // Open MPI's own plugins look for its symbols in the global scope.
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "ticc_join_process_group") : nullptr;
  if (join == nullptr) throw InputError(std::string("cannot run under this MPI launcher: ") + dlerror());
  return std::unique_ptr<ProcessGroup>(reinterpret_cast<ProcessGroup* (*)()>(join)());
}

}  // namespace ti
