// The runtime's two entries for each recorded call.
//
// MPI_X catches the program's calls, and PMPI_X those of Fortran bindings and of any tool that comes before
// the shim. Each goes on to the next definition of its own name, so a tool that comes after it stays in the
// chain.

#include <array>
#include <cstdarg>
#include <tuple>

#include "runtime/endings.h"
#include "runtime/repeat.h"
#include "runtime/signatures.h"
#include "runtime/teams.h"

namespace ti::runtime {
namespace {

using calls::CallId;

int (*next_yield)() = nullptr;

template <typename Function>
Function* next_function(Origin origin) {
  return reinterpret_cast<Function*>(next_functions[function_index(origin.call, origin.profiled)]);
}

template <typename Invoke>
int record_with(Call& call, void* frame, Invoke invoke) {
  call.closure = &invoke;
  call.invoke = [](void* closure) { return (*static_cast<Invoke*>(closure))(); };
  return record(call, bits_of(frame));
}

template <typename Function, Role... roles>
struct Interceptor;

template <typename... Parameters, Role... roles>
struct Interceptor<int(Parameters...), roles...> {
  // No tail calls: the frame must still be there when its return address is read.
  template <CallId id, bool profiled>
  [[clang::disable_tail_calls]] static int entry(Parameters... parameters) {
    uint64_t now = ticks();
    void* frame = __builtin_frame_address(0);
    auto* next = next_function<int(Parameters...)>({id, profiled});
    if constexpr (id == CallId::Wait || id == CallId::Waitall) {
      if (int result = 0; repeat_wait(result, next, {bits_of(frame), now}, parameters...)) return result;
    } else if constexpr (can_repeat(id)) {
      if (int result = 0; repeat<id, roles...>(result, next, {bits_of(frame), now}, parameters...))
        return result;
    }
    int result = call({id, profiled}, frame, now, parameters...);
    if (thread.starts_late) [[unlikely]] {
      thread.starts_late = false;
      thread.clock.start_again();
    }
    return result;
  }

  [[gnu::noinline]] static int call(Origin origin, void* frame, uint64_t now, Parameters... parameters) {
    auto* next = next_function<int(Parameters...)>(origin);
    if (!admits(origin, bits_of(frame))) return next(parameters...);
    Call call(origin.call, now);
    (call.bind<roles>(parameters), ...);
    return record_with(call, frame, [&] { return next(parameters...); });
  }
};

// Only the tool that gets them knows MPI_Pcontrol's further arguments. So it gets every register that can
// hold one, and the top of the stack.
template <bool profiled>
[[clang::disable_tail_calls, gnu::no_sanitize_address]] int control(int level, ...) {
  std::array<double, 8> reals;
  std::array<uintptr_t, 24> words;
  va_list rest;
  va_start(rest, level);
  for (double& real : reals) real = va_arg(rest, double);
  for (uintptr_t& word : words) word = va_arg(rest, uintptr_t);
  va_end(rest);
  Origin origin{CallId::Pcontrol, profiled};
  auto invoke = [&] {
    return std::apply(next_function<int(int, ...)>(origin), std::tuple_cat(std::tuple(level), reals, words));
  };
  void* frame = __builtin_frame_address(0);
  if (!admits(origin, bits_of(frame))) return invoke();
  Call call(origin.call, ticks());
  call.bind<Role::number>(level);
  return record_with(call, frame, invoke);
}

template <typename Function>
void offer(Functions& entries, CallId id, Function* plain, Function* profiled) {
  for (bool is_profiled : {false, true})
    if (int index = function_index(id, is_profiled); next_functions[index] != nullptr)
      entries[index] = reinterpret_cast<void*>(is_profiled ? profiled : plain);
}

template <CallId id, typename Function, Role... roles>
void offer(Functions& entries) {
  using Entries = Interceptor<Function, roles...>;
  offer(entries, id, Entries::template entry<id, false>, Entries::template entry<id, true>);
}

void offer_all(Functions& entries) {
  using enum Role;
#define TI_CALL(name, meaning, ...) \
  offer<CallId::name, decltype(PMPI_##name) __VA_OPT__(, ) __VA_ARGS__>(entries);
#define TI_CALL_41(name, meaning, ...) \
  offer<CallId::name, Signature<CallId::name __VA_OPT__(, ) __VA_ARGS__> __VA_OPT__(, ) __VA_ARGS__>(entries);
#if MPI_VERSION < 4
#define TI_CALL_4 TI_CALL_41
#endif
#define TI_VARIADIC_CALL(name, ...) offer(entries, CallId::name, control<false>, control<true>);
#include "calls/recorded.def"
}

}  // namespace
}  // namespace ti::runtime

using namespace ti::runtime;

extern "C" [[gnu::visibility("default")]] void ticc_attach(const Functions& next, Functions& entries,
                                                           const Functions& targets) {
  std::memcpy(next_functions, next, sizeof next);
  offer_all(entries);
  watch_endings(entries);
  own_entries = entries;
  shim_jumps = targets;
}

extern "C" [[gnu::visibility("default")]] void* ticc_stand_in(const char* name, void* function) {
  if (std::strcmp(name, "sched_yield") != 0) return stand_in_for_openmp(name, function);
  int (*yield)() = [] {
    thread.yielded = true;
    return next_yield();
  };
  next_yield = reinterpret_cast<int (*)()>(function);
  return reinterpret_cast<void*>(yield);
}
