// The user's MPI library, known by asking its compiler wrappers. Failures are std::runtime_error.
#pragma once

#include <filesystem>

#include "toolchain/command.h"

namespace ti::toolchain {

// What a wrapper says that it runs.
struct MpiCommand {
  Words compiler;
  Words compile_flags;
  Words link_flags;
};

struct MpiLibrary {
  std::filesystem::path mpicc;
  std::string family;  // "openmpi" or "mpich". Libraries of one family have one ABI.
  std::filesystem::path header;
  MpiCommand c;

  // Asks the first of these that stands beside mpicc, as mpifort.mpich does beside mpicc.mpich.
  MpiCommand ask_sibling(const Words& names) const;
};

// Of an mpi.h. Empty if it is of neither, or missing.
std::string family_of(const std::filesystem::path& header);

struct MpiWish {
  std::string family;   // Any, if empty.
  bool is_firm = true;  // If not, the family only chooses among the libraries on the PATH.
  std::string folder;   // Searched before the PATH.
};

// The mpicc that TICC_MPI names, or else the first that fits: on the PATH, and then of those that ticc was
// built with. TICC_MPI may also name a family, which counts unless a firm wish has one.
MpiLibrary find_mpi_library(MpiWish wish = {});

}  // namespace ti::toolchain
