// The compiler, the MPI library and our own parts that a wrapper puts together.
#pragma once

#include <string>
#include <vector>

namespace ti::wrappers {

using Words = std::vector<std::string>;

// "ticc", "ticxx" or "tifort".
extern const char* const wrapper_name;

enum class Driver { clang, flang, other };

struct Toolchain {
  Words compiler;
  Driver driver = Driver::clang;  // Only LLVM's compilers load the pass.
  std::string mpi;                // "openmpi" or "mpich"
  Words mpi_compile_flags;
  Words mpi_link_flags;
  std::string library_folder;
  std::string module_folder;  // Has mpi.mod for flang.
};

bool is_fortran();

// From the environment and the install. Throws std::runtime_error.
Toolchain find_toolchain(bool needs_gfortran);

// Flags that point clang or flang to the OpenMP runtime that came with ticc, if one did.
Words openmp_search_flags(const Toolchain& tools, bool linking);

}  // namespace ti::wrappers
