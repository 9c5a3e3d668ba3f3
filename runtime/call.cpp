// A rank has one stream of actions, however many threads call MPI. Each thread measures the gaps between its
// own calls, and adds only the part that other threads have not added meanwhile. So threads that compute side
// by side count once.

#include "runtime/call.h"

#include "runtime/crowding.h"
#include "runtime/endings.h"
#include "runtime/meanings/meanings.h"
#include "runtime/sites.h"
#include "runtime/stream.h"
#include "runtime/thread_count.h"
#include "runtime/work.h"

namespace ti::runtime {
namespace {

using Handler = int (*)(Call&);
constexpr Handler handlers[] = {
#define TI_MEANING(name, text) meaning::name,
#include "calls/meanings.def"
#undef TI_MEANING
};

// What a loop does between two polls, if it does nothing but poll.
constexpr uint64_t spin_nanoseconds = 250;
constexpr uint64_t yield_nanoseconds = 10'000;
constexpr uint64_t spin_work = 100;

bool is_spin(const Gap& gap) {
  if (gap.sleep != 0) return false;
  if (thread.yielded && gap.compute.time < yield_nanoseconds && !counts_work()) return true;
  if (gap.compute.work == 0) return gap.compute.time < spin_nanoseconds;
  return gap.compute.work < spin_work && gap.compute.uncounted < spin_nanoseconds;
}

// Other threads write these under the lock, which measuring must not hold: it may ask the kernel, and that
// invites a switch.
template <typename Number>
Number peek(const Number& shared) {
  return __atomic_load_n(&shared, __ATOMIC_RELAXED);
}

Gap measure_gap(const Call& call, uintptr_t frame) {
  uint64_t now = call.entered_at;
  if (!thread.clock.started()) [[unlikely]] {
    thread.clock.start(peek(recorder.last_return));
    thread.credited_at_return = peek(recorder.credited);
    __atomic_add_fetch(&recorder.threads, 1, __ATOMIC_RELAXED);
  }
  bool alone = peek(recorder.threads) == 1;
  Gap gap = thread.clock.enter(now, alone, peek(recorder.last_return));
  if (alone && node.is_crowded()) conclude_gap(gap, call.key.call, *return_slot(frame));
  return gap;
}

void leave_out_overlap(Gap& gap, uint64_t now) {
  uint64_t overlap = recorder.credited - thread.credited_at_return;
  uint64_t whole = gap.compute.time;
  gap.sleep = excess(gap.sleep, excess(overlap, whole));
  gap.compute.time = excess(whole, overlap);
  // Where threads take turns, the others spin while one is in MPI.
  if (!recorder.concurrent)
    gap.compute.time =
        std::min(gap.compute.time, tick_rate.nanoseconds(excess(now, peek(recorder.last_return))));
  if (gap.compute.time == whole) return;
  double kept = static_cast<double>(gap.compute.time) / static_cast<double>(whole);
  for (uint64_t* part : {&gap.compute.work, &gap.compute.uncounted})
    *part = static_cast<uint64_t>(static_cast<double>(*part) * kept);
}

void account_for_gap(const Call& call, Gap gap) {
  uint64_t now = call.entered_at;
  bool alone = peek(recorder.threads) == 1;
  if (!alone && recorder.concurrent) stream.set_flag(native::file_flag::threaded);
  if (counts_work()) {
    add_counted_work(gap, now);
    stream.set_flag(native::file_flag::counted_work);
  } else {
    gap.compute.uncounted = 0;
  }
  bool spins = thread.polled && call.polls() && is_spin(gap);
  thread.polled = false;
  if (spins) return;
  if (!alone) [[unlikely]]
    leave_out_overlap(gap, now);
  __atomic_store_n(&recorder.credited, recorder.credited + gap.compute.time + gap.sleep, __ATOMIC_RELAXED);
  stream.add(gap);
  if (has_work_samples()) note_hot_spot(call.key);
}

bool next_call_may_repeat() {
  return recorder.active && !recorder.concurrent && recorder.threads == 1 && !recorder.holds_messages &&
         thread.frame == 0 && stream.is_settled() && !node.is_crowded();
}

// An exception or a longjmp from an error handler has left a call.
void close_abandoned_call() {
  if (recorder.concurrent) pthread_mutex_lock(&recorder.mutex);
  native::Record record{thread.in_flight};
  stream.set_state(record, native::state::withdrawn);
  if (recorder.concurrent) pthread_mutex_unlock(&recorder.mutex);
  restart_clock();
  thread.frame = 0;
  thread.call = nullptr;
  forget_ending();
}

}  // namespace

void restart_clock() {
  thread.clock.leave(peek(recorder.threads) == 1);
  __atomic_store_n(&recorder.last_return, thread.clock.left_at(), __ATOMIC_RELAXED);
  thread.credited_at_return = peek(recorder.credited);
  thread.yielded = false;
  restart_work_count(thread.clock.left_at());
}

bool admits_unusual(Origin origin, uintptr_t frame) {
  // A call within a call lies at least a Call further down the stack.
  if (thread.frame != 0 && recorder.active && frame + sizeof(Call) > thread.frame) close_abandoned_call();
  if (thread.frame != 0) return thread.runs_callbacks && !origin.profiled && recorder.active;
  return recorder.active || calls::info_of(origin.call).meaning == calls::Meaning::init;
}

int Call::run_with_callbacks() const {
  if (recorder.concurrent) pthread_mutex_unlock(&recorder.mutex);
  restart_clock();
  thread.runs_callbacks = true;
  int result = invoke(closure);
  thread.runs_callbacks = false;
  if (recorder.concurrent) pthread_mutex_lock(&recorder.mutex);
  return result;
}

int record(Call& call, uintptr_t frame) {
  uintptr_t outer_frame = std::exchange(thread.frame, frame);
  const Call* outer_call = std::exchange(thread.call, &call);
  bool outer_runs_callbacks = std::exchange(thread.runs_callbacks, false);
  Gap gap = recorder.active ? measure_gap(call, frame) : Gap{};
  if (recorder.concurrent)
    pthread_mutex_lock(&recorder.mutex);
  else
    recorder.repeater = nullptr;  // Under threads there never is one, and they read it without the lock.
  thread.in_flight = 0;
  take_site(call, frame);
  if (recorder.active) account_for_gap(call, gap);
  if (recorder.concurrent) stream.set_flag(native::file_flag::other_threads, thread_count.has_others());

  int result = handlers[static_cast<int>(call.info.meaning)](call);

  thread.frame = outer_frame;
  thread.call = outer_call;
  thread.runs_callbacks = outer_runs_callbacks;
  if (next_call_may_repeat()) recorder.repeater = &thread;
  if (recorder.concurrent) pthread_mutex_unlock(&recorder.mutex);
  if (!recorder.active) return result;
  // A poll is over before it has lost much, and comes too often.
  if (node.is_crowded() && peek(recorder.threads) == 1 && !thread.polled)
    prepare_gap(call, *return_slot(frame));
  restart_clock();
  return result;
}

}  // namespace ti::runtime
