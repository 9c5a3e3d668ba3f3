// One MPI call, from the program's entry into the runtime to its return.
#pragma once

#include <pthread.h>

#include "calls/call_site.h"
#include "runtime/arguments.h"
#include "runtime/attachment.h"
#include "runtime/compute_clock.h"
#include "trace/native/writer.h"

namespace ti::runtime {

class Call;
struct Context;
struct Member;
struct ThreadState;

struct Recorder {
  const ThreadState* repeater = nullptr;  // The thread whose next call may take the way of repeat.h.
  bool active = false;
  bool concurrent = false;  // MPI_THREAD_MULTIPLE: `mutex` guards all that the runtime keeps.
  bool ever_started = false;
  bool has_outsiders = false;   // The program has reached processes outside its world.
  bool holds_messages = false;  // MPI_Mprobe has matched some that are yet to be received.
  bool saw_compiled_site = false;
  int rank = 0;
  int ranks = 0;
  int threads = 0;           // That have called MPI.
  uint64_t last_return = 0;  // Of any thread, in ticks.
  uint64_t credited = 0;     // All the compute and sleep so far, in nanoseconds.
  // It is held for a moment only, so spinning beats going to sleep.
  pthread_mutex_t mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
};

struct ThreadState {
  calls::CallSite* site = nullptr;  // Of the next call. Compiled code stores it.
  uintptr_t frame = 0;              // Of the call in progress, or zero.
  const Call* call = nullptr;       // That call, unless it takes the way of repeat.h.
  bool runs_callbacks = false;      // The call in progress may run the program's own code.
  bool polled = false;              // The last call found nothing.
  bool yielded = false;             // It has offered its core to others since then.
  bool starts_late = false;         // The way out of the runtime is cold, so the entry restarts the clock.
  bool asks_quietly = false;        // These two are for endings.h.
  bool wrote_ending = false;
  uint64_t credited_at_return = 0;
  uint64_t work_at_return = 0;
  uint64_t in_flight = 0;    // The offset of the unfinished record of the call in progress.
  Member* member = nullptr;  // Of an OpenMP team.
  ComputeClock clock;
};

inline constinit Recorder recorder;
// The shim has the bytes, which start as zeros.
[[gnu::visibility("default")]] extern constinit thread_local ThreadState thread asm("__ticc_thread");
static_assert(sizeof(ThreadState) <= thread_state_bytes);

// Where each call goes on to: a tool that comes after the shim, or else the library.
inline constinit Functions next_functions = {};
// The way that a call comes in: these point to Functions too.
inline constinit void* const* shim_jumps = nullptr;
inline constinit void* const* own_entries = nullptr;

// Which function, and by which of its two names.
struct Origin {
  calls::CallId call;
  bool profiled;  // PMPI_
};

class Call : public Arguments {
 public:
  // Only the key is initialised: the rest would cost a tenth of the time that a call may take.
  Call(calls::CallId id, uint64_t now) : info(calls::info_of(id)), entered_at(now) {
    key.call = id;
    sendbuf = nullptr;
  }

  bool has(Role role) const { return info.has(role); }
  // True for the calls that return at once if they find nothing.
  bool polls() const {
    return has(Role::flag) || key.call == calls::CallId::Testsome ||
           key.call == calls::CallId::Request_get_status_some;
  }

  // Makes the real call. Other threads may record meanwhile.
  int run() const {
    if (!recorder.concurrent) return invoke(closure);
    pthread_mutex_unlock(&recorder.mutex);
    int result = invoke(closure);
    pthread_mutex_lock(&recorder.mutex);
    return result;
  }
  // As `run`, and the MPI calls that the program's attribute callbacks make are recorded too.
  int run_with_callbacks() const;

  // Makes sure that the call has a status to fill.
  void keep_status() {
    if (*status == MPI_STATUS_IGNORE) *status = &own_status_;
  }

  uint64_t nanoseconds_so_far() const { return tick_rate.nanoseconds(excess(ticks(), entered_at)); }

  const calls::CallInfo& info;
  const Context* context = nullptr;  // What `key.where` stands for.
  uint64_t entered_at;
  int (*invoke)(void* closure);
  void* closure;

 private:
  MPI_Status own_status_;
};

// For a call that comes while another is in progress, or while nothing is being recorded.
bool admits_unusual(Origin origin, uintptr_t frame);

// False for the calls that MPI or another tool makes on behalf of one that is being recorded.
inline bool admits(Origin origin, uintptr_t frame) {
  return (thread.frame == 0 && recorder.active) || admits_unusual(origin, frame);
}

// Makes the call and records it. `frame` is the exported function's, which has the return address.
int record(Call& call, uintptr_t frame);

// Starts the calling thread's clock afresh.
void restart_clock();

}  // namespace ti::runtime
