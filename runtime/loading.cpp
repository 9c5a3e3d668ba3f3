// Checks, as the runtime is loaded, that it stands between the program and the right MPI library.

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <cstdio>

#include "runtime/containers.h"
#include "runtime/folder.h"
#include "runtime/sites.h"

namespace ti::runtime {
namespace {

constexpr bool is_for_open_mpi = std::string_view(TICC_MPI) == "openmpi";
constexpr char own_name[] = "libticc-" TICC_MPI ".so";
constexpr const char* other_name = is_for_open_mpi ? "libticc-mpich.so" : "libticc-openmpi.so";

// The library whose definition of `symbol` the program finds; empty if there is none.
const char* library_with(const char* symbol) {
  Dl_info info{};
  return dladdr(dlsym(RTLD_DEFAULT, symbol), &info) != 0 ? info.dli_fname : "";
}

// Both libraries are loaded if the program needs the other one, and then the program's comes first.
bool program_uses_other_mpi() {
  const char* theirs = library_with(is_for_open_mpi ? "MPIR_Dup_fn" : "ompi_mpi_init");
  return *theirs != '\0' && std::strcmp(theirs, library_with("PMPI_Get_version")) == 0;
}

// Starts the program again with the other runtime preloaded. Nothing of its own has run yet.
void switch_runtime(char** arguments) {
  const char* preloaded = std::getenv("LD_PRELOAD");
  const char* own = preloaded != nullptr ? std::strstr(preloaded, own_name) : nullptr;
  char program[PATH_MAX];
  if (own == nullptr || realpath("/proc/self/exe", program) == nullptr) return;
  Scratch<char> changed(std::strlen(preloaded) + std::strlen(other_name));
  std::sprintf(changed.data(), "%.*s%s%s", static_cast<int>(own - preloaded), preloaded, other_name,
               own + std::strlen(own_name));
  setenv("LD_PRELOAD", changed.data(), 1);
  execv(program, arguments);
}

bool is_first_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK"})
    if (std::getenv(name) != nullptr && !variable_is(name, "0")) return false;
  return true;
}

[[gnu::constructor]] void check_loading(int /*count*/, char** arguments) {
  if (program_uses_other_mpi()) switch_runtime(arguments);
  find_bindings();
  const char* first = library_with("PMPI_Init");
  if (std::strstr(first, "/libmpi") != nullptr && is_first_rank())
    say("warning: nothing will be recorded, because %s was loaded before the ticc runtime; link the program "
        "with ticc, or run it under 'ti record'",
        first);
}

}  // namespace
}  // namespace ti::runtime
