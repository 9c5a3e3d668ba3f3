#include "support/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <limits>

namespace ti {

// glibc's own switch for this can only be set before a process starts. So the heap is grown once, by address
// space that costs nothing until it is used, and that range is advised.
void use_huge_pages() {
  constexpr size_t huge_page = 2 << 20;
  constexpr size_t small_part = 1 << 20;
  constexpr size_t advised = size_t{1} << 30;
  constexpr int usual_mapping_limit = 65536;
  for (auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit{}; getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return;

  mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  mallopt(M_ARENA_MAX, 1);  // Threads would get heaps of their own.
  mallopt(M_MMAP_MAX, 0);
  // Volatile, or the compiler drops allocations that nothing reads.
  void* volatile range = std::malloc(advised + 2 * huge_page);
  auto start = reinterpret_cast<uintptr_t>(range);
  uintptr_t first_huge = (start + small_part + 2 * huge_page - 1) / huge_page * huge_page;
  std::free(range);
  // The heap begins at a random place. Skipping to the same one keeps the peak the same in every run.
  [[maybe_unused]] static void* volatile skipped = std::malloc(first_huge - small_part - start);
  if (start != 0) madvise(reinterpret_cast<void*>(first_huge), advised, MADV_HUGEPAGE);
  mallopt(M_MMAP_MAX, usual_mapping_limit);
}

double memory_limit() {
  static const double bytes = [] {
    rlimit limit{};
    getrlimit(RLIMIT_AS, &limit);
    return std::min(static_cast<double>(limit.rlim_cur),
                    static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
  }();
  return bytes;
}

}  // namespace ti
