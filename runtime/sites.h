// Where a call comes from.
#pragma once

#include "runtime/call.h"

namespace ti::runtime {

// The code of MPI's Fortran and C++ bindings, with whatever lies between them.
struct AddressRange {
  uintptr_t begin = 0;
  uintptr_t size = 0;
  bool holds(uintptr_t address) const { return address - begin < size; }
};
inline constinit AddressRange bindings;

// At load, and again after MPI_Init, when the program may have loaded more.
void find_bindings();

uint64_t unusual_site(const Call& call, uintptr_t frame);

// A frame holds the caller's frame pointer, and then the return address.
inline const uintptr_t* return_slot(uintptr_t frame) { return reinterpret_cast<const uintptr_t*>(frame) + 1; }

// The call's Key::where: the site that the pass handed over, or else the return address.
inline uint64_t take_site(const Call& call, uintptr_t frame) {
  calls::CallSite* site = thread.site;
  if (site != nullptr && site->cache == static_cast<uint32_t>(call.key.call) + 1)
    return bits_of(std::exchange(thread.site, nullptr));
  if (site == nullptr && !bindings.holds(*return_slot(frame))) return *return_slot(frame) | Key::by_address;
  return unusual_site(call, frame);
}

// The site's number in the trace, where it is defined on first use.
int64_t site_number(const Key& key);

}  // namespace ti::runtime
