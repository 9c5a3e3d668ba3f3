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

// The compiler is the one that the user names; else LLVM's, if it is there and preferred; else the MPI
// library's own. Throws std::runtime_error.
Toolchain find_toolchain(bool prefers_llvm);

// Flags that point clang or flang to the OpenMP runtime that came with ticc, if one did.
Words openmp_search_flags(const Toolchain& tools, bool linking);

}  // namespace ti::wrappers
