// flang cannot read the libraries' mpi_f08 modules, so tifort looks for the sources that need gfortran.
#pragma once

#include "wrappers/arguments.h"

namespace ti::wrappers {

// The first input that uses the mpi_f08 module, or empty.
std::string source_with_mpi_f08(const Request& request);

}  // namespace ti::wrappers
