// Where the shim and the runtime meet.
//
// Programs link or preload the shim, libticc.so, which knows no MPI library. At a process's first MPI call it
// loads the runtime that fits the library which that process has.
#pragma once

#include <cstddef>
#include <cstdint>

#include "calls/call_site.h"
#include "calls/calls.h"

namespace ti::runtime {

// Each call under its two names: MPI_X at twice its CallId, and PMPI_X after it. Then the dispatchers.
inline constexpr int first_dispatcher = 2 * calls::recorded_call_count;
inline constexpr const char* dispatchers[] = {
#define TI_DISPATCHER(name) #name,
#include "runtime/dispatchers.def"
};
inline constexpr int function_count = first_dispatcher + std::size(dispatchers);
using Functions = void* [function_count];

constexpr int function_index(calls::CallId call, bool profiled) {
  return 2 * static_cast<int>(call) + (profiled ? 1 : 0);
}

// The runtime's first export. It is told where each call goes on to, and fills in its own entries. Both are
// null for a call that the library lacks. `targets` is the table that the shim's functions jump through.
inline constexpr char attach_symbol[] = "ticc_attach";
using Attach = void(const Functions& next, Functions& entries, const Functions& targets);

// Its second: what a module should call in place of OpenMP's function `name`, or sched_yield, which is at
// `function`. Null to leave it.
inline constexpr char stand_in_symbol[] = "ticc_stand_in";
using StandIn = void*(const char* name, void* function);

// The shim holds the runtime's thread-local state: a library that is loaded late may find no room for its
// own.
inline constexpr size_t thread_state_bytes = 320;

// Counted code calls code that is not counted, whose time is measured instead. In ticks.
struct Foreign {
  uint64_t since = 0;  // When it was entered; zero outside it.
  uint64_t work_at_entry = 0;
  uint64_t spent = 0;  // Since the last MPI call.
  calls::CalleeCache* entered_from = nullptr;
};

// Where the thread has done its counted work, since its last MPI call.
struct WorkSamples {
  struct Spot {
    const calls::CodeLine* line = nullptr;
    const char* function = nullptr;  // The line's, whose library may be closed before anyone looks.
    uint64_t work = 0;
  };
  uint64_t sampled = 0;  // The count at the last sample.
  Spot spots[6];         // Those in use come first.
};

}  // namespace ti::runtime

// The first four are named in calls/call_site.h.
#pragma GCC visibility push(default)
extern "C" {
extern constinit thread_local ti::calls::CallSite* __ticc_local_site;
extern constinit thread_local ti::calls::CallStack __ticc_calls;
extern constinit thread_local uint64_t __ticc_work;
extern constinit thread_local uint8_t __ticc_may_sleep;
extern constinit thread_local ti::runtime::Foreign __ticc_foreign;
extern constinit thread_local ti::runtime::WorkSamples __ticc_samples;
uint64_t ticc_work();
}
#pragma GCC visibility pop

namespace ti::runtime {

// Any work that foreign code called back into is covered by its time, and not counted as well.
inline void stop_foreign_clock(uint64_t now) {
  __ticc_foreign.spent += now > __ticc_foreign.since ? now - __ticc_foreign.since : 0;
  __ticc_work = __ticc_foreign.work_at_entry;
}

}  // namespace ti::runtime
