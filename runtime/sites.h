// Where a call comes from.
#pragma once

#include <climits>

#include "runtime/call.h"

namespace ti::runtime {

// The code of MPI's Fortran and C++ bindings, with whatever lies between them.
struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t size = 0;
  bool holds(uintptr_t address) const { return address - begin < size; }
};
inline constinit AddressRange bindings;

// After MPI_Init, by when the program has loaded them.
void find_bindings();

// The first return address from `slot` upward that lies outside the bindings.
uintptr_t caller_of(const uintptr_t* slot);

// A frame holds the caller's frame pointer, and then the return address.
inline const uintptr_t* return_slot(uintptr_t frame) { return reinterpret_cast<const uintptr_t*>(frame) + 1; }

// The call's Key::where: the site that the pass handed over, or else the return address.
uint64_t take_site(calls::CallId call, uintptr_t frame);

// As take_site, but it leaves the site, and gives zero for one that it has not seen.
[[gnu::always_inline]] inline uint64_t known_site(calls::CallId call, uintptr_t frame) {
  if (const calls::CallSite* site = thread.site)
    return site->cache == static_cast<uint32_t>(call) + 1 ? bits_of(site) : 0;
  const uintptr_t* slot = return_slot(frame);
  return (bindings.holds(*slot) ? caller_of(slot) : *slot) | Key::by_address;
}

// All of the site at a Key::where but the call's name. It may point into `resolved`.
native::SiteDefinition site_at(uint64_t where, char (&resolved)[PATH_MAX]);

// The site's number in the trace, where it is defined on first use.
int64_t site_number(const Key& key);

}  // namespace ti::runtime
