// What compiled code refers to, whether or not the process ever calls MPI.
//
// Counted code adds to __ticc_work by itself. This file covers foreign code, which is neither counted nor
// part of the language's own libraries: from a call to such code until its return, time is measured.

#include <dlfcn.h>
#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <utility>

#include "calls/call_site.h"
#include "runtime/attachment.h"
#include "runtime/ticks.h"

namespace ti::runtime::shim {
namespace {

bool has_counted_mark(char* function) {
  constexpr uintptr_t smallest_page = 4096;
  uint64_t mark = 0;
  iovec to{&mark, sizeof mark};
  iovec from{function - sizeof mark, sizeof mark};
  if (reinterpret_cast<uintptr_t>(function) % smallest_page >= sizeof mark)
    std::memcpy(&mark, from.iov_base, sizeof mark);
  else
    process_vm_readv(getpid(), &to, 1, &from, 1, 0);  // The page before may not be mapped.
  return mark == calls::counted_mark;
}

bool is_ordinary_library(const char* path) {
  const char* slash = std::strrchr(path, '/');
  std::string_view name = slash != nullptr ? slash + 1 : path;
  for (std::string_view prefix :
       {"libc.so", "libm.so", "libmvec.so", "libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.so",
        "libomp.so", "libgomp.so", "libgfortran.so", "libatomic.so", "ld-linux", "linux-vdso", "libmpi.so",
        "libmpi_", "libmpich", "libticc"})
    if (name.starts_with(prefix)) return true;
  return false;
}

// Reading the clock twice would slow a brief function down by more than it is worth. So a site whose calls
// have long been brief stops timing them, and they count as plain calls. Threads may lose each other's
// updates.
void spare_if_brief(void* callee, calls::CalleeCache& cache, uint64_t ticks) {
  constexpr uint32_t trial_calls = 4096;
  constexpr uint64_t brief_ticks = 2000;
  uint32_t calls = __atomic_load_n(&cache.calls, __ATOMIC_RELAXED);
  if (calls == calls::CalleeCache::always_timed) return;
  uint64_t total = __atomic_load_n(&cache.ticks, __ATOMIC_RELAXED) + ticks;
  bool is_slow = total > trial_calls * brief_ticks;
  if (!is_slow && calls >= trial_calls) __atomic_store_n(&cache.untimed, callee, __ATOMIC_RELAXED);
  __atomic_store_n(&cache.calls,
                   is_slow ? calls::CalleeCache::always_timed : std::min(calls + 1, trial_calls),
                   __ATOMIC_RELAXED);
  __atomic_store_n(&cache.ticks, static_cast<uint32_t>(total), __ATOMIC_RELAXED);
}

bool is_foreign(void* function) {
  if (has_counted_mark(static_cast<char*>(function))) return false;
  Dl_info info{};
  void* entry = nullptr;
  if (dladdr1(function, &info, &entry, RTLD_DL_SYMENT) == 0) return true;
  // In a program that is not position-independent, a library function's address is that of a stub.
  if (entry != nullptr && static_cast<ElfW(Sym)*>(entry)->st_shndx == SHN_UNDEF) {
    function = dlsym(RTLD_NEXT, info.dli_sname);
    if (function == nullptr || dladdr(function, &info) == 0) return true;
  }
  return !is_ordinary_library(info.dli_fname) && !has_counted_mark(static_cast<char*>(function));
}

// A call site remembers one callee, and only if it needs no clock. The lowest bit here means "foreign".
bool is_foreign_cached(void* function) {
  constexpr size_t size = 1024;
  static uintptr_t verdicts[size];
  auto address = reinterpret_cast<uintptr_t>(function);
  uintptr_t* cell = &verdicts[(address * 0x9e3779b97f4a7c15 >> 32) % size];
  uintptr_t verdict = __atomic_load_n(cell, __ATOMIC_RELAXED);
  if (verdict >> 1 != address) {
    int saved = errno;
    verdict = address << 1 | uintptr_t{is_foreign(function)};
    errno = saved;
    __atomic_store_n(cell, verdict, __ATOMIC_RELAXED);
  }
  return (verdict & 1) != 0;
}

}  // namespace
}  // namespace ti::runtime::shim

using namespace ti::runtime;

#pragma GCC visibility push(default)
extern "C" {

alignas(16) constinit thread_local char __ticc_thread[thread_state_bytes] = {};
constinit thread_local ti::calls::CallSite* __ticc_local_site = nullptr;
constinit thread_local uint64_t __ticc_work = 0;
constinit thread_local uint8_t __ticc_may_sleep = 0;
constinit thread_local Foreign __ticc_foreign;
constinit thread_local ti::calls::CallStack __ticc_calls = {};
constinit thread_local uint64_t __ticc_sample_due = 0;
constinit thread_local WorkSamples __ticc_samples;

void __ticc_sample(const ti::calls::CodeLine* line, uint64_t pending) {
  uint64_t count = __ticc_work + pending;
  if (count < __ticc_sample_due) return;
  // At uneven distances, or they would fall in step with a loop.
  constexpr uint64_t least_distance = 1 << 15;
  bool is_first =
      std::exchange(__ticc_sample_due, count + least_distance + (count * 0x9e3779b97f4a7c15 >> 48)) == 0;
  if (is_first && count < least_distance) return;
  // A new line takes the place of the one with the least work.
  auto& spots = __ticc_samples.spots;
  WorkSamples::Spot* spot = std::ranges::find(spots, line, &WorkSamples::Spot::line);
  if (spot == std::end(spots))
    *(spot = std::ranges::min_element(spots, {}, &WorkSamples::Spot::work)) = {line, line->function};
  spot->work += count - std::exchange(__ticc_samples.sampled, count);
}

uint8_t __ticc_enter(void* callee, ti::calls::CalleeCache* cache) {
  if (callee == nullptr) return 0;
  if (!shim::is_foreign_cached(callee)) {
    __atomic_store_n(&cache->untimed, callee, __ATOMIC_RELAXED);
    return 0;
  }
  if (__ticc_foreign.since != 0) return 0;
  __ticc_foreign.work_at_entry = __ticc_work;
  __ticc_foreign.entered_from = cache;
  __ticc_foreign.since = ticks();
  return 1;
}

void __ticc_leave(void* callee) {
  uint64_t now = ticks();
  if (__ticc_foreign.entered_from != nullptr)
    shim::spare_if_brief(callee, *__ticc_foreign.entered_from, excess(now, __ticc_foreign.since));
  stop_foreign_clock(now);
  __ticc_foreign.since = 0;
}

// For programs that measure a machine's work rate.
uint64_t ticc_work() { return __ticc_work; }
}
#pragma GCC visibility pop
