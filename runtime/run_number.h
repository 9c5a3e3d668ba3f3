#pragma once

#include <cstdint>

namespace ti::runtime {

// A number that all ranks of a run derive from their launcher, with no message, and that other runs do not
// have.
uint64_t run_number(int ranks);

}  // namespace ti::runtime
