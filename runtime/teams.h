// OpenMP's parallel regions, in LLVM's runtime and in GCC's.
#pragma once

namespace ti::runtime {

// What a module should call in place of the function `name`, which is at `function`. Null to leave it.
void* stand_in_for_openmp(const char* name, void* function);

}  // namespace ti::runtime
