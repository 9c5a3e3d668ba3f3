// The size and signature of each datatype that the program uses.
#pragma once

#include <mpi.h>

#include "runtime/containers.h"

namespace ti::runtime {

struct TypeInfo {
  int64_t number = 0;  // In the trace.
  int64_t size = 0;
  bool predefined = false;
  bool committed = false;  // As far as the runtime has seen.
  int32_t object = -1;     // Its number among the live datatypes, once the program has committed it.
};

// Null if MPI does not know the handle. The answer stays valid until `forget_type`.
TypeInfo* find_type(MPI_Datatype type);

// From a buffer's address to the end of the last of `count` elements.
int64_t bytes_spanned(MPI_Datatype type, int64_t count);
// False for a type with displacements in bytes, which may lead from one variable to another.
bool stays_in_one_array(MPI_Datatype type);

// Returns the type's `object`.
int32_t forget_type(MPI_Datatype type);

}  // namespace ti::runtime
