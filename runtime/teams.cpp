// A parallel region lasts as long as its busiest thread.
//
// Barriers cut a region into phases. Each thread adds its work and time to the phase as it arrives, and after
// the barrier the first thread adds to its own gap what the busiest did more than it. Where the threads have
// cores the clock already has that, so only work is added. Where they take turns, time is each thread's
// processor time, and the first thread's clock stops while it waits for the others.
//
// A dynamic schedule gives everything to whichever threads happen to run. There a phase lasts as long as an
// equal share of it, or as its longest chunk.

#include "runtime/teams.h"

#include <dlfcn.h>

#include <array>
#include <cstdarg>
#include <tuple>

#include "runtime/crowding.h"
#include "runtime/stream.h"
#include "runtime/work.h"

namespace ti::runtime {

struct Effort {
  uint64_t work = 0;
  uint64_t time = 0;  // Nanoseconds.
};

struct Phase {
  Effort most;
  Effort total;
  uint64_t longest_chunk = 0;  // In work.
  bool is_dynamic = false;
  bool has_tasks = false;
};

struct Team {
  int size = 1;
  Phase phases[2];  // The first thread reads one while the others fill the next.
};

struct Member {
  Team& team;
  bool is_first;
  bool takes_turns;
  int phase = 0;
  Effort done;
  Effort since;
  uint64_t chunk_began = 0;
  uint64_t waits_since = 0;  // In ticks.
};

namespace {

using Word = uintptr_t;

int (*omp_get_num_threads)() = nullptr;
int (*invoke_microtask)(void* body, int thread, int in_team, int count, void** arguments,
                        void** frame) = nullptr;

void raise_to(uint64_t& shared, uint64_t value) {
  for (uint64_t seen = __atomic_load_n(&shared, __ATOMIC_RELAXED);
       seen < value &&
       !__atomic_compare_exchange_n(&shared, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {
  }
}

Phase& phase_of(const Member& member) { return member.team.phases[member.phase % 2]; }

Effort effort_now(const Member& member) {
  return {__ticc_work,
          member.takes_turns ? nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) : tick_rate.nanoseconds(ticks())};
}

// Other threads that call MPI have gaps of their own, which call.cpp combines.
bool is_only_caller() {
  return recorder.active && thread.clock.started() &&
         __atomic_load_n(&recorder.threads, __ATOMIC_RELAXED) == 1;
}

void resume(Member& member) {
  if (member.is_first && member.takes_turns) thread.clock.leave(true);
  member.since = effort_now(member);
  member.chunk_began = __ticc_work;
}

void pause(Member& member) {
  Effort now = effort_now(member);
  member.done.work += excess(now.work, member.since.work);
  member.done.time += excess(now.time, member.since.time);
  member.since = now;
  member.waits_since = ticks();
  if (!member.is_first) return;
  if (member.takes_turns) thread.clock.interrupt(member.waits_since);
  if (!recorder.concurrent)
    recorder.repeater = nullptr;  // The short way knows nothing of what the clock carries.
}

void arrive(Member& member) {
  pause(member);
  Phase& phase = phase_of(member);
  raise_to(phase.most.work, member.done.work);
  raise_to(phase.most.time, member.done.time);
  __atomic_add_fetch(&phase.total.work, member.done.work, __ATOMIC_RELAXED);
  __atomic_add_fetch(&phase.total.time, member.done.time, __ATOMIC_RELAXED);
}

Effort length_of(const Phase& phase, const Member& member) {
  if (!phase.is_dynamic) return phase.most;
  uint64_t size = member.team.size;
  Effort length{std::max(phase.total.work / size, phase.longest_chunk), phase.total.time / size};
  if (phase.total.work != 0)
    length.time =
        static_cast<uint64_t>(static_cast<double>(phase.total.time) * static_cast<double>(length.work) /
                              static_cast<double>(phase.total.work));
  return {length.work, member.takes_turns ? length.time : phase.most.time};
}

void credit_phase(const Member& member, const Phase& phase) {
  int size = member.team.size;
  Effort length = length_of(phase, member);
  uint64_t total = phase.total.time;
  if (phase.has_tasks) {
    // They ran inside the barrier, where a thread's work cannot be told from its spinning.
    uint64_t waited = tick_rate.nanoseconds(excess(ticks(), member.waits_since));
    if (member.takes_turns)
      waited = waited * node.cores / std::max(size * node.ranks, size * node.cores / node.own_cores);
    thread.clock.add_uncounted(waited);
    length.time = member.done.time + waited;
    total += waited * size;
  }
  if (counts_work()) __ticc_work = member.since.work + length.work - member.done.work;
  if (member.takes_turns) thread.clock.add(static_cast<int64_t>(length.time - member.done.time));
  if (!stream.is_open()) return;
  native::Header& header = stream.header();
  header.threads = std::max<uint32_t>(header.threads, size);
  header.own_time = std::max(header.own_time, recorder.credited) + length.time;
  header.helper_time += excess(total, length.time);
}

void pass_barrier(Member& member) {
  if (member.is_first) {
    Phase phase = std::exchange(phase_of(member), {});
    if (is_only_caller()) credit_phase(member, phase);
  }
  ++member.phase;
  member.done = {};
  resume(member);
}

// Each thread runs a region's body through this. The first thread's member outlasts that, for the last
// barrier.
template <typename Body>
void take_part(Team* team, Body body) {
  if (team == nullptr) return body();
  Member own{*team, false};
  Member& member = thread.member != nullptr && &thread.member->team == team ? *thread.member : own;
  int size = omp_get_num_threads();
  member.takes_turns = !node.has_cores_for(size);
  if (member.is_first) {
    team->size = size;
    thread.clock.lead_team(member.takes_turns);
  }
  member.since = effort_now(member);
  member.chunk_began = __ticc_work;
  thread.member = &member;
  body();
  thread.member = nullptr;
  arrive(member);
}

// `fork(team)` runs the region. One within another counts as the work of the thread that starts it.
template <typename Fork>
void run_region(Fork fork) {
  Member* outer = std::exchange(thread.member, nullptr);
  if (outer != nullptr || thread.frame != 0 || !is_only_caller()) {
    fork(nullptr);
  } else {
    Team team;
    Member first{team, true};
    thread.member = &first;
    fork(&team);
    pass_barrier(first);
  }
  thread.member = outer;
}

enum class Use : uint8_t { llvm_fork, gcc_fork, barrier, wait, chunk, task };

struct Function {
  const char* name;
  Use use;
};

// clang-format off
#define TI_SCHEDULES(prefix, suffix, use) \
  {prefix "dynamic" suffix, use}, {prefix "guided" suffix, use}, {prefix "runtime" suffix, use}, \
  {prefix "nonmonotonic_dynamic" suffix, use}, {prefix "nonmonotonic_guided" suffix, use}, \
  {prefix "nonmonotonic_runtime" suffix, use}, {prefix "maybe_nonmonotonic_runtime" suffix, use}
constexpr Function functions[] = {
    {"__kmpc_fork_call", Use::llvm_fork}, {"__kmpc_barrier", Use::barrier},
    {"__kmpc_reduce", Use::wait}, {"__kmpc_reduce_nowait", Use::wait}, {"__kmpc_end_reduce", Use::wait},
    {"__kmpc_copyprivate", Use::barrier},
    {"__kmpc_dispatch_next_4", Use::chunk}, {"__kmpc_dispatch_next_4u", Use::chunk},
    {"__kmpc_dispatch_next_8", Use::chunk}, {"__kmpc_dispatch_next_8u", Use::chunk},
    {"__kmpc_omp_task_alloc", Use::task},
    {"GOMP_parallel", Use::gcc_fork}, {"GOMP_parallel_sections", Use::gcc_fork},
    {"GOMP_parallel_loop_static", Use::gcc_fork}, TI_SCHEDULES("GOMP_parallel_loop_", "", Use::gcc_fork),
    {"GOMP_barrier", Use::barrier}, {"GOMP_loop_end", Use::barrier}, {"GOMP_sections_end", Use::barrier},
    {"GOMP_single_copy_start", Use::wait}, {"GOMP_single_copy_end", Use::wait},
    TI_SCHEDULES("GOMP_loop_", "_next", Use::chunk), TI_SCHEDULES("GOMP_loop_ull_", "_next", Use::chunk),
    {"GOMP_task", Use::task}, {"GOMP_taskloop", Use::task}, {"GOMP_taskloop_ull", Use::task}};
#undef TI_SCHEDULES
// clang-format on

void* real_functions[std::size(functions)];

// No function above has more parameters than this, and passing too many does no harm.
using Words = std::array<Word, 12>;

Word call_with(void* function, const Words& words) {
  return std::apply(
      [&](auto... each) { return reinterpret_cast<Word (*)(decltype(each)...)>(function)(each...); }, words);
}

struct LlvmBody {
  Team* team;
  void* function;
  int count;
  void** arguments;
};

void run_llvm_body(const int* thread_number, const int* team_number, const LlvmBody* body) {
  take_part(body->team, [&] {
    void* frame = nullptr;
    invoke_microtask(body->function, *thread_number, *team_number, body->count, body->arguments, &frame);
  });
}

void fork_for_llvm(void* place, int count, void* function, ...) {
  Scratch<void*> arguments(count);
  va_list rest;
  va_start(rest, function);
  for (int i = 0; i < count; ++i) arguments[i] = va_arg(rest, void*);
  va_end(rest);
  run_region([&](Team* team) {
    LlvmBody body{team, function, count, arguments.data()};
    reinterpret_cast<decltype(&fork_for_llvm)>(real_functions[0])(
        place, 1, reinterpret_cast<void*>(run_llvm_body), &body);
  });
}

// The first two arguments are the body and its data.
void fork_for_gcc(void* real, Words words) {
  struct Body {
    Team* team;
    void (*function)(Word);
    Word data;
  };
  void (*run)(const Body*) = [](const Body* body) {
    take_part(body->team, [&] { body->function(body->data); });
  };
  run_region([&](Team* team) {
    Body body{team, handle_from<void (*)(Word)>(words[0]), words[1]};
    words[0] = bits_of(run);
    words[1] = bits_of(&body);
    call_with(real, words);
  });
}

Word stand_in(size_t index, const Words& words) {
  void* real = real_functions[index];
  Use use = functions[index].use;
  if (use == Use::gcc_fork) return fork_for_gcc(real, words), 0;
  Member* member = thread.member;
  if (member == nullptr) return call_with(real, words);
  if (use == Use::chunk || use == Use::task) {
    Phase& phase = phase_of(*member);
    if (bool& mark = use == Use::chunk ? phase.is_dynamic : phase.has_tasks;
        !__atomic_load_n(&mark, __ATOMIC_RELAXED))
      __atomic_store_n(&mark, true, __ATOMIC_RELAXED);
    if (use == Use::chunk)
      raise_to(phase.longest_chunk, excess(__ticc_work, std::exchange(member->chunk_began, __ticc_work)));
    return call_with(real, words);
  }
  use == Use::barrier ? arrive(*member) : pause(*member);
  thread.member = nullptr;  // Tasks may run in there.
  Word result = call_with(real, words);
  thread.member = member;
  use == Use::barrier ? pass_barrier(*member) : resume(*member);
  return result;
}

template <size_t index, typename... Each>
Word entry(Each... words) {
  return stand_in(index, {words...});
}

template <size_t... index>
void* entry_at(size_t wanted, std::index_sequence<index...> /*all*/) {
  return std::apply(
      [&](auto... each) {
        Word (*entries[])(decltype(each)...) = {entry<index>...};
        return reinterpret_cast<void*>(entries[wanted]);
      },
      Words{});
}

// A process may have several runtimes, each for some of its libraries. Only the first one's teams are
// followed.
bool is_followed(void* function) {
  static void* followed = nullptr;
  Dl_info library{};
  if (dladdr(function, &library) == 0) return false;
  if (followed != nullptr) return followed == library.dli_fbase;
  void* handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return false;
  omp_get_num_threads = reinterpret_cast<decltype(omp_get_num_threads)>(dlsym(handle, "omp_get_num_threads"));
  invoke_microtask = reinterpret_cast<decltype(invoke_microtask)>(dlsym(handle, "__kmp_invoke_microtask"));
  if (omp_get_num_threads != nullptr) followed = library.dli_fbase;
  return followed != nullptr;
}

}  // namespace

void* stand_in_for_openmp(const char* name, void* function) {
  for (size_t index = 0; index < std::size(functions); ++index) {
    if (std::strcmp(name, functions[index].name) != 0 || !is_followed(function)) continue;
    real_functions[index] = function;
    if (functions[index].use != Use::llvm_fork)
      return entry_at(index, std::make_index_sequence<std::size(functions)>());
    return invoke_microtask != nullptr ? reinterpret_cast<void*>(fork_for_llvm) : nullptr;
  }
  return nullptr;
}

}  // namespace ti::runtime
