// The return addresses that lead to a call which the pass has not compiled.
//
// Unwinding takes microseconds, so each stack is unwound once. That shows where its return addresses lie, and
// a later call from the same address and depth only compares those words. If one differs, its value leads to
// the stack that branches off there.
#pragma once

#include "runtime/containers.h"

namespace ti::runtime {

struct NativeStack {
  static constexpr size_t most_frames = 20;
  struct Return {
    const uintptr_t* slot = nullptr;
    uintptr_t address = 0;
  };

  uint64_t hash = 0;  // Of the addresses.
  uint8_t size = 0;
  // Before the program's own frames come MPI's bindings and other tools, and after them may come Python.
  uint8_t first_own = 0;
  uint8_t end_of_own = 0;
  Return returns[most_frames];
};

inline constinit HashMap<NativeStack*> stacks_by_branch;

// Null if the stack has not been unwound yet. `branch` is then the key that it lacks.
[[gnu::always_inline]] inline const NativeStack* known_stack(const uintptr_t* slot,
                                                             uint64_t* branch = nullptr) {
  uint64_t key = weighted(*slot, 0) + bits_of(slot);
  const NativeStack* stack = stacks_by_branch.find(key);
  for (size_t i = 1; stack != nullptr && i < stack->size;) {
    uintptr_t address = *stack->returns[i].slot;
    if (address == stack->returns[i].address) [[likely]]
      ++i;
    else
      stack = stacks_by_branch.find(key = weighted(address, i) + bits_of(stack));
  }
  if (branch != nullptr) *branch = key;
  return stack;
}

// `slot` holds the call's return address. Valid until the next call.
const NativeStack& stack_from(const uintptr_t* slot);

// Finds the tools that come before the runtime, whose frames are not the program's.
void find_other_tools();

// The same for all addresses in one program or library; null outside any.
const void* module_holding(uintptr_t address);

}  // namespace ti::runtime
