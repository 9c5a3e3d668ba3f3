// One function for each meaning in the call table. It makes the call, records it, and returns its result.
#pragma once

#include "runtime/call.h"

namespace ti::runtime {

// For a process that MPI ends before MPI_Init. Its launcher says which rank it is.
bool open_file_before_init();

}  // namespace ti::runtime

namespace ti::runtime::meaning {

#define TI_MEANING(name, text) int name(Call& call);
#include "calls/meanings.def"
#undef TI_MEANING

}  // namespace ti::runtime::meaning
