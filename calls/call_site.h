// Where the pass and the runtime meet. Compiled programs keep these names and this layout.
#pragma once

#include <cstdint>

namespace ti::calls {

// The pass emits one for each call site, as a writable global.
struct CallSite {
  const char* call;  // "MPI_Send"
  const char* file;
  const char* function;
  uint32_t line : 31;
  uint32_t has_rooms : 1;  // It is a CallSiteWithRooms.
  uint32_t cache;          // Zero at first; the runtime's own.
};

// The bytes from each buffer's start to the end of its variable or allocation, where the compiler knows them.
struct Rooms {
  static constexpr int64_t unknown = -1;
  int64_t send = unknown;
  int64_t recv = unknown;
};
struct CallSiteWithRooms : CallSite {
  Rooms rooms;
};

// Thread-local, and starts with a CallSite*: the site of this thread's next MPI call.
inline constexpr char thread_symbol[] = "__ticc_thread";
// Thread-local CallSite*: set during a call that is not recorded, in case MPI aborts the run in it.
inline constexpr char local_site_symbol[] = "__ticc_local_site";

// A line of the program. The pass emits one for each call that may lead to MPI, and for each loop.
struct CodeLine {
  const char* file;
  const char* function;
  const CodeLine* inlined_into;  // The call of `function`, if the optimiser has removed it.
  uint64_t line;
};

// Thread-local: the calls in progress that may lead to MPI, from the outermost in.
struct CallStack {
  static constexpr uint64_t capacity = 32;
  uint64_t depth;
  const CodeLine* lines[capacity + 1];  // Deeper calls write to the last, which nobody reads.
};
inline constexpr char call_stack_symbol[] = "__ticc_calls";

// Thread-local uint64_t: the operations that this thread has done.
inline constexpr char work_symbol[] = "__ticc_work";
// Thread-local uint64_t: the count from which on a sample is due of where the work is done.
inline constexpr char sample_due_symbol[] = "__ticc_sample_due";
// void(const CodeLine*, uint64_t pending): takes it, if it is due with `pending` added to the count.
inline constexpr char sample_symbol[] = "__ticc_sample";
// Thread-local uint8_t: set before a call that may sleep.
inline constexpr char may_sleep_symbol[] = "__ticc_may_sleep";
// The pass emits one for each call that may reach code which is not counted.
struct CalleeCache {
  void* untimed;   // A callee that needs no clock. The site asks about any other.
  uint32_t calls;  // Timed ones so far, or `always_timed`,
  uint32_t ticks;  // and how long they took.

  static constexpr uint32_t always_timed = UINT32_MAX;
};
// bool(void* callee, CalleeCache*): true if the callee is foreign code, whose time the runtime now measures
// until void(void* callee) `leave_symbol`.
inline constexpr char enter_symbol[] = "__ticc_enter";
inline constexpr char leave_symbol[] = "__ticc_leave";
// The eight bytes before the first instruction of a function whose work is counted.
inline constexpr uint64_t counted_mark = 0x6b726f77'63636974;

}  // namespace ti::calls
