// Where a call comes from: its own line or address, and those of its callers.
//
// Key::where is a hash of them all. So a repeated call needs no look-up but that of its slot.
#pragma once

#include <climits>

#include "runtime/call.h"
#include "runtime/python.h"
#include "runtime/stacks.h"

namespace ti::runtime {

// A place in the program, in one of the three ways that it can be known.
struct Spot {
  const calls::CallSite* site = nullptr;
  const calls::CodeLine* line = nullptr;
  uintptr_t address = 0;  // A return address.
};

struct Context {
  const calls::CallSite* site = nullptr;  // If the pass has compiled the call.
  Vector<Spot> frames;                    // From the call itself outward.
  // Where the compute before the call does its work, and by how many operations that leads.
  const calls::CodeLine* hot_spot = nullptr;
  uint64_t lead = 0;

  Spot spot() const { return frames[0]; }
};

// After MPI_Init, by when the program has loaded its other tools and its interpreter.
void survey_process();

// A frame holds the caller's frame pointer, and then the return address.
inline const uintptr_t* return_slot(uintptr_t frame) { return reinterpret_cast<const uintptr_t*>(frame) + 1; }

inline std::span<const calls::CodeLine* const> compiled_callers() {
  return {__ticc_calls.lines, std::min(__ticc_calls.depth, calls::CallStack::capacity)};
}

[[gnu::always_inline]] inline uint64_t hash_of(std::span<const calls::CodeLine* const> callers) {
  uint64_t hash = 0;
#pragma clang loop vectorize(disable) unroll(disable)
  for (size_t i = 0; i < callers.size(); ++i) hash += weighted(bits_of(callers[i]), i);
  return hash;
}

// Sets the call's Key::where and its context.
void take_site(Call& call, uintptr_t frame);

// The Key::where that take_site would give, or else a number that it has never given. Changes nothing.
[[gnu::always_inline]] inline uint64_t known_site(calls::CallId call, uintptr_t frame) {
  uint64_t callers = hash_of(compiled_callers());
  if (python::is_present) [[unlikely]]
    callers += python::hash_of_callers();
  if (const calls::CallSite* site = thread.site)
    return site->cache == static_cast<uint32_t>(call) + 1 ? bits_of(site) + callers : 0;
  const NativeStack* stack = known_stack(return_slot(frame));
  return stack != nullptr ? stack->hash + callers : 0;
}

Context& context_of(uint64_t where);

struct Location {
  std::string_view file;  // With an address, the program or library that holds it.
  std::string_view function;
  uint64_t line = 0;
  uint64_t address = 0;
  uint64_t stamp = 0;
};
// It may point into `resolved`.
Location locate(const Spot& spot, char (&resolved)[PATH_MAX]);

// The site's number in the trace, where it is defined on first use.
int64_t site_number(const Key& key);
size_t sites_with_callers();

inline bool has_work_samples() { return __ticc_samples.spots[0].line != nullptr; }
// Takes the samples, before the call with this key is written.
void note_hot_spot(const Key& key);

}  // namespace ti::runtime
