// The three symbols of each recorded call.
//
// MPI_X catches the calls of precompiled code, and PMPI_X those of Fortran bindings and of any tool that
// comes before us. Each goes on to the next definition of its own name, so a tool that comes after us stays
// in the chain. __ticc_MPI_X is what the pass calls: it notes the site, and calls MPI_X like anyone else.

#include <dlfcn.h>

#include <cstdio>
#include <tuple>

#include "runtime/folder.h"
#include "runtime/repeat.h"

namespace ti::runtime {
namespace {

void* next_functions[calls::recorded_call_count][2];

// If MPI was loaded before us, no definition comes after ours; then it is sought beside one that we lack.
[[gnu::noinline]] void* find_next_function(Origin origin) {
  char name[64];
  std::snprintf(name, sizeof name, "%s%s", origin.profiled ? "P" : "", calls::info_of(origin.call).name);
  void* function = dlsym(RTLD_NEXT, name);
  Dl_info library{};
  if (function == nullptr && dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &library) != 0)
    function = dlsym(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
  if (function == nullptr) {
    say("error: the MPI library has no %s", name);
    std::abort();
  }
  __atomic_store_n(&next_functions[static_cast<int>(origin.call)][origin.profiled], function,
                   __ATOMIC_RELAXED);
  return function;
}

inline void* next_function(Origin origin) {
  void* known =
      __atomic_load_n(&next_functions[static_cast<int>(origin.call)][origin.profiled], __ATOMIC_RELAXED);
  return known != nullptr ? known : find_next_function(origin);
}

template <typename Function, Role... roles>
struct Interceptor;

template <typename... Parameters, Role... roles>
struct Interceptor<int(Parameters...), roles...> {
  template <calls::CallId id>
  [[gnu::always_inline]] static int enter(bool profiled, void* frame, Parameters... parameters) {
    auto* next = reinterpret_cast<int (*)(Parameters...)>(next_functions[static_cast<int>(id)][profiled]);
    if constexpr (id == calls::CallId::Wait || id == calls::CallId::Waitall) {
      if (int result = 0; next != nullptr && repeat_wait(result, next, bits_of(frame), parameters...))
        return result;
    } else if constexpr (can_repeat(id)) {
      if (int result = 0; repeat<id, roles...>(result, next, bits_of(frame), parameters...)) return result;
    }
    return call({id, profiled}, frame, parameters...);
  }

  template <typename Function = int(Parameters...)>
  [[gnu::noinline]] static int call(Origin origin, void* frame, Parameters... parameters) {
    if (!admits(origin, bits_of(frame)))
      return reinterpret_cast<Function*>(next_function(origin))(parameters...);
    Call call(origin.call, ticks());
    auto* next = reinterpret_cast<Function*>(next_function(origin));
    (call.bind<roles>(parameters), ...);
    auto invoke = [&] { return next(parameters...); };
    call.closure = &invoke;
    call.invoke = [](void* closure) { return (*static_cast<decltype(invoke)*>(closure))(); };
    return record(call, bits_of(frame));
  }
};

template <int index, typename... Parameters>
std::tuple_element_t<index, std::tuple<Parameters...>> parameter_of(int (*)(Parameters...));

}  // namespace
}  // namespace ti::runtime

using ti::calls::CallId;
using ti::calls::CallSite;
using ti::runtime::Interceptor;
using enum ti::calls::Role;

// TI_EACH(F, NAME, ROLE...) is F(NAME, 0), F(NAME, 1) and so on, one for each role.
#define TI_EACH_0(f, name)
#define TI_EACH_1(f, name) f(name, 0)
#define TI_EACH_2(f, name) TI_EACH_1(f, name), f(name, 1)
#define TI_EACH_3(f, name) TI_EACH_2(f, name), f(name, 2)
#define TI_EACH_4(f, name) TI_EACH_3(f, name), f(name, 3)
#define TI_EACH_5(f, name) TI_EACH_4(f, name), f(name, 4)
#define TI_EACH_6(f, name) TI_EACH_5(f, name), f(name, 5)
#define TI_EACH_7(f, name) TI_EACH_6(f, name), f(name, 6)
#define TI_EACH_8(f, name) TI_EACH_7(f, name), f(name, 7)
#define TI_EACH_9(f, name) TI_EACH_8(f, name), f(name, 8)
#define TI_EACH_10(f, name) TI_EACH_9(f, name), f(name, 9)
#define TI_EACH_11(f, name) TI_EACH_10(f, name), f(name, 10)
#define TI_EACH_12(f, name) TI_EACH_11(f, name), f(name, 11)
#define TI_EACH_13(f, name) TI_EACH_12(f, name), f(name, 12)
#define TI_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, count, ...) TI_EACH_##count
#define TI_EACH(f, name, ...) \
  TI_PICK(__VA_ARGS__ __VA_OPT__(, ) 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(f, name)

#define TI_PARAMETER(name, index) decltype(ti::runtime::parameter_of<index>(PMPI_##name)) p##index
#define TI_ARGUMENT(name, index) p##index
#define TI_EXPORT extern "C" __attribute__((visibility("default")))

// No tail calls: the frame must still be there when its return address is read.
#define TI_DEFINE(symbol, profiled, name, ...)                                                        \
  TI_EXPORT __attribute__((disable_tail_calls, noinline)) int symbol(                                 \
      TI_EACH(TI_PARAMETER, name, __VA_ARGS__)) {                                                     \
    return Interceptor<decltype(PMPI_##name) __VA_OPT__(, ) __VA_ARGS__>::enter<CallId::name>(        \
        profiled, __builtin_frame_address(0) __VA_OPT__(, ) TI_EACH(TI_ARGUMENT, name, __VA_ARGS__)); \
  }

#define TI_CALL(name, meaning, ...)                                                                         \
  TI_DEFINE(MPI_##name, false, name, __VA_ARGS__)                                                           \
  TI_DEFINE(PMPI_##name, true, name, __VA_ARGS__)                                                           \
  TI_EXPORT int __ticc_MPI_##name(TI_EACH(TI_PARAMETER, name, __VA_ARGS__) __VA_OPT__(, ) CallSite* site) { \
    ti::runtime::thread.site = site;                                                                        \
    return MPI_##name(TI_EACH(TI_ARGUMENT, name, __VA_ARGS__));                                             \
  }

#if MPI_VERSION >= 4
#define TI_CALL_4 TI_CALL
#else
#define TI_CALL_4(...)
#endif

// Only the first argument can be passed on.
#define TI_DEFINE_VARIADIC(symbol, profiled, name, role)                                        \
  TI_EXPORT __attribute__((disable_tail_calls)) int symbol(const int first, ...) {              \
    return Interceptor<int(int), role>::call<int(int, ...)>({CallId::name, profiled},           \
                                                            __builtin_frame_address(0), first); \
  }
#define TI_VARIADIC_CALL(name, meaning, role) \
  TI_DEFINE_VARIADIC(MPI_##name, false, name, role) TI_DEFINE_VARIADIC(PMPI_##name, true, name, role)

#include "calls/recorded.def"

// A call through a pointer hands over once for each function that it may reach: null for all but the right
// one.
TI_EXPORT void __ticc_at(CallSite* site) {
  if (site != nullptr) ti::runtime::thread.site = site;
}
