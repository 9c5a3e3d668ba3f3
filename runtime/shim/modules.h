// The program and its libraries, as the dynamic linker has loaded them.
#pragma once

#include <dlfcn.h>

namespace ti::runtime::shim {

using Dlsym = void*(void* handle, const char* name);
// The one that the shim's own stands in front of.
Dlsym* system_dlsym();

// The module that holds an address. Its fields are null if there is none.
Dl_info module_of(const void* address);
const Dl_info& own_module();
bool is_in_shim(const void* address);

// In a module that is loaded, or in those that it needs.
void* find_from(const char* module, const char* name);
// In the scope that all modules search first.
void* find_globally(const char* name);
// In the first module that has it, the shim apart.
void* find_anywhere(const char* name);

// A module's use of a symbol.
struct Reference {
  const char* module;  // Null if it came with the program, and so has no scope of its own.
  const char* name;
  bool is_weak;
  bool is_own;  // The module defines it too.
  bool is_mpi;  // Otherwise it is one that the runtime may stand in for.
  void* bound_to;
};

// For each reference to MPI, OpenMP or sched_yield, in all modules or in those that are new since the last
// call: `choose` says where it should lead, and it is changed to that.
void rebind(void* (*choose)(const Reference&), bool all);

}  // namespace ti::runtime::shim
