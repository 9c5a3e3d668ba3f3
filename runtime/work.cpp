// Counted code adds to __ticc_work by itself. This file covers the rest: foreign code, which is neither
// counted nor part of the language's own libraries. From a call to such code until its return, time is
// measured, and any work that it calls back into is not counted as well.
//
// Measured time differs from run to run, so it is left out while it is a negligible part of the rank's
// compute. For the same reason, a rank sleeps only where the program called something that may sleep.

#include "runtime/work.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>

#include "calls/call_site.h"

constinit thread_local uint64_t __ticc_work = 0;
constinit thread_local uint8_t __ticc_may_sleep = 0;

namespace ti::runtime {
namespace {

struct Foreign {
  uint64_t since = 0;  // When it was entered; zero outside it.
  uint64_t work_at_entry = 0;
  uint64_t spent = 0;  // Ticks since the last MPI call.
};

constinit thread_local Foreign foreign;
constinit thread_local uint64_t work_at_return = 0;

// The rank's nanoseconds so far.
uint64_t total_compute = 0;
uint64_t total_foreign = 0;

bool foreign_time_matters() {
  constexpr uint64_t least_nanoseconds = 2'000'000;
  constexpr uint64_t least_share = 50;  // One part in so many.
  return total_foreign > least_nanoseconds && total_foreign > total_compute / least_share;
}

void stop_foreign_clock(uint64_t now) {
  foreign.spent += excess(now, foreign.since);
  __ticc_work = foreign.work_at_entry;
}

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
        "libomp.so", "libgfortran.so", "libatomic.so", "ld-linux", "linux-vdso", "libmpi.so", "libmpi_",
        "libmpich", "libticc-"})
    if (name.starts_with(prefix)) return true;
  return false;
}

bool is_foreign(void* function) {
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

void add_counted_work(Gap& gap, uint64_t now, uint64_t wall) {
  if (foreign.since != 0) stop_foreign_clock(now);
  native::Compute& compute = gap.compute;
  compute.work = excess(__ticc_work, work_at_return);
  // Counted code does at least the work of making the call.
  double share = compute.work == 0 ? 1 : static_cast<double>(foreign.spent) / static_cast<double>(wall + 1);
  auto uncounted = static_cast<uint64_t>(std::min(share, 1.0) * static_cast<double>(compute.time));
  total_compute += compute.time;
  total_foreign += uncounted;
  if (foreign_time_matters()) compute.uncounted = uncounted;

  constexpr double mostly = 0.5;
  if (__ticc_may_sleep == 0 && share < mostly) {
    compute.time += gap.sleep;
    gap.sleep = 0;
  }
}

void restart_work_count(uint64_t now) {
  work_at_return = __ticc_work;
  __ticc_may_sleep = 0;
  foreign = {foreign.since != 0 ? now : 0, __ticc_work, 0};
}

}  // namespace ti::runtime

#pragma GCC visibility push(default)
extern "C" {

uint8_t __ticc_enter(void* callee, void** known) {
  using namespace ti::runtime;
  if (callee == nullptr) return 0;
  if (!is_foreign_cached(callee)) {
    __atomic_store_n(known, callee, __ATOMIC_RELAXED);
    return 0;
  }
  if (foreign.since != 0) return 0;
  foreign.work_at_entry = __ticc_work;
  foreign.since = ticks();
  return 1;
}

void __ticc_leave() {
  using namespace ti::runtime;
  stop_foreign_clock(ticks());
  foreign.since = 0;
}

// For programs that measure a machine's work rate.
uint64_t ticc_work() { return __ticc_work; }
}
#pragma GCC visibility pop
