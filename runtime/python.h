// The lines of the Python script that a call comes from.
#pragma once

#include "calls/call_site.h"
#include "runtime/containers.h"

namespace ti::runtime::python {

// The process has a CPython whose frames can be read.
inline constinit bool is_present = false;

void find_interpreter();
uintptr_t interpreter_address();

// These are of the calling thread. The first two are equal unless recursion repeats a line.
uint64_t hash_of_callers();
uint64_t hash_of_folded_callers();
// From the innermost out, without Python's and mpi4py's own. The list is valid until the next call.
std::span<const calls::CodeLine* const> callers();

}  // namespace ti::runtime::python
