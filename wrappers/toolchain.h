// The compiler, the MPI library and our own parts that a wrapper puts together.
#pragma once

#include "toolchain/mpi_library.h"

namespace ti::wrappers {

using toolchain::ask;
using toolchain::Words;
using toolchain::operator+;
using toolchain::operator+=;

// "ticc", "ticxx" or "tifort".
extern const char* const wrapper_name;

enum class Driver { clang, flang, gcc, other };

struct Compiler {
  Words command;
  Driver driver = Driver::other;
  bool loads_pass = false;
};

struct Toolchain {
  Compiler compiler;
  toolchain::MpiLibrary mpi;
  toolchain::MpiCommand mpi_command;  // Of the library's wrapper for our language.
  std::string library_folder;

  bool is_llvm() const { return compiler.driver == Driver::clang || compiler.driver == Driver::flang; }
};

bool is_fortran();

// Asks a compiler what it is.
Compiler identify(const Words& command);

// From the environment and the install. C and C++ get the clang that the pass was built for. Fortran's
// modules bind a whole project to one compiler, so it keeps the library's own unless `needs_pass`. Throws
// std::runtime_error.
Toolchain find_toolchain(bool needs_pass);

// Flags that point clang or flang to the OpenMP runtime that came with ticc, if one did.
Words openmp_search_flags(const Toolchain& tools, bool linking);

}  // namespace ti::wrappers
