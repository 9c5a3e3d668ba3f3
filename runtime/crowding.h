// Whether this node has a core for each rank and thread, and what is done around a gap where it has not.
#pragma once

#include <cstdint>

#include "runtime/call.h"

namespace ti::runtime {

struct Node {
  int cores = 1;      // That the launcher may use.
  int ranks = 1;      // Of this run.
  int own_cores = 1;  // That this rank may use.

  bool is_crowded() const { return ranks > cores; }
  bool has_cores_for(int threads) const { return threads <= own_cores && ranks * threads <= cores; }
};

inline constinit Node node;

// Right after MPI_Init.
void survey_node();

// The rest is for a crowded node, and the one thread that calls MPI.

// Just before the clock starts, as a call returns to `caller`.
void prepare_gap(const Call& call, uintptr_t caller);
// Just after it has stopped, at the next call. Adds the processor's count of instructions as work, where
// there is one.
void conclude_gap(Gap& gap, calls::CallId call, uintptr_t caller);

}  // namespace ti::runtime
