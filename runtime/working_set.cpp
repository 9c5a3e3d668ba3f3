// The program's memory is its own code and data, its stack, and the resident pages of the heap and of
// anonymous mappings. MPI's pages lie among those, and would push a small program's out of the nearest
// caches. But they were there when MPI_Init returned, or the heap grew by them in a call, and only the
// program changes memory between two calls.

#include "runtime/working_set.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdio>

namespace ti::runtime {
namespace {

constexpr uintptr_t line_bytes = 64;
constexpr uint64_t nanoseconds_per_line = 6;
constexpr uintptr_t heap_reserve = 128 << 10;
constexpr int most_watched_gaps = 32;
constexpr uint64_t refresh_period = 256;
// More than this at MPI_Init is the program's input, and not MPI's.
constexpr size_t most_doubtful_bytes = 16 << 20;
// Below this, a second pass puts back what the first one's end has pushed out of the nearest caches.
constexpr uint64_t twice_below = 2 << 20;

uint64_t last_cache_bytes() {
  long size = sysconf(_SC_LEVEL3_CACHE_SIZE);
  return size > 0 ? size : 32 << 20;
}

// A processor drops the prefetches that come faster than memory answers, so a chain of products paces them.
void fetch_lines(uintptr_t begin, uintptr_t end) {
  uint64_t chain = 3;
  for (uintptr_t line = begin; line < end; line += line_bytes) {
    __builtin_prefetch(handle_from<void*>(line));
    for (int step = 0; step < 5; ++step) {
      chain *= chain;
      asm volatile("" : "+r"(chain));
    }
  }
}

}  // namespace

template <typename Visit>
void WorkingSet::for_each_resident_page(Visit visit) const {
  FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return;
  char program[256] = "";  // The first mapping is the program's.
  for (char line[512]; std::fgets(line, sizeof line, maps) != nullptr;) {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    char rights[5] = "";
    char name[sizeof program] = "";
    if (std::sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %*s %255s", &begin, &end, rights, name) < 3)
      continue;
    if (program[0] == '\0') std::strcpy(program, name);
    bool is_program = name[0] != '\0' && std::strcmp(name, program) == 0 && rights[0] == 'r';
    bool is_stack = std::strcmp(name, "[stack]") == 0;
    bool is_heap = std::strcmp(rights, "rw-p") == 0 && (name[0] == '\0' || std::strcmp(name, "[heap]") == 0);
    if (is_stack && bits_of(&begin) > begin && bits_of(&begin) < end)
      begin = bits_of(&begin) / page_bytes_ * page_bytes_;
    // A sanitizer's shadow, or a runtime's reserve, would take for ever.
    if ((!is_program && !is_stack && !is_heap) || end - begin > uint64_t{4} << 30) continue;
    for (unsigned char resident[1024]; begin < end;) {
      size_t pages = std::min<size_t>(sizeof resident, (end - begin) / page_bytes_);
      if (mincore(handle_from<void*>(begin), pages * page_bytes_, resident) != 0) break;
      for (size_t i = 0; i < pages; ++i, begin += page_bytes_)
        if ((resident[i] & 1) != 0) visit(begin, is_heap);
    }
  }
  std::fclose(maps);
}

// Through the kernel, since a page may have gone.
template <typename Visit>
void WorkingSet::for_each_digest(Visit visit) {
  static uint64_t copy[(64 << 10) / sizeof(uint64_t)];
  pid_t self = getpid();
  for (Doubtful& doubtful : doubtful_) {
    iovec to{copy, std::min(page_bytes_, sizeof copy)};
    iovec from{handle_from<void*>(doubtful.page), to.iov_len};
    ssize_t size = process_vm_readv(self, &to, 1, &from, 1, 0);
    uint64_t digest = 0;
    for (ssize_t i = 0; i < size / 8; ++i) digest = std::rotl(digest, 1) + copy[i];
    visit(doubtful, digest);
  }
}

void WorkingSet::start() {
  page_bytes_ = sysconf(_SC_PAGESIZE);
  for_each_resident_page([&](uintptr_t page, bool is_heap) {
    if (is_heap) doubtful_.push_back({page, 0});
  });
  if (doubtful_.size() * page_bytes_ > most_doubtful_bytes) doubtful_.clear();
  // The allocator's reserve is there too, and not yet resident.
  heap_end_ = bits_of(sbrk(0)) - heap_reserve;
}

void WorkingSet::begin_gap() {
  uintptr_t end = bits_of(sbrk(0));
  // Later, nothing would take a page off the list again.
  if (end <= heap_end_ || end - heap_end_ > most_doubtful_bytes || watched_gaps_ >= most_watched_gaps) return;
  for (uintptr_t page = heap_end_ / page_bytes_ * page_bytes_; page < end; page += page_bytes_)
    doubtful_.push_back({page, 0});
  std::ranges::sort(doubtful_, {}, &Doubtful::page);
}

void WorkingSet::watch_gap() {
  is_watching_ = ++watched_gaps_ <= most_watched_gaps;
  if (is_watching_) for_each_digest([](Doubtful& doubtful, uint64_t digest) { doubtful.digest = digest; });
}

void WorkingSet::end_gap() {
  heap_end_ = bits_of(sbrk(0));
  if (!std::exchange(is_watching_, false)) return;
  size_t kept = 0;
  for_each_digest([&](Doubtful doubtful, uint64_t digest) {
    if (digest == doubtful.digest) doubtful_[kept++] = doubtful;
  });
  doubtful_.resize(kept);
}

void WorkingSet::refresh() {
  ++fetches_;
  if (!std::has_single_bit(fetches_) && fetches_ % refresh_period != 0) return;
  ranges_.clear();
  for_each_resident_page([&](uintptr_t page, bool /*is_heap*/) {
    if (std::ranges::binary_search(doubtful_, page, {}, &Doubtful::page)) return;
    if (ranges_.empty() || ranges_.end()[-1].end != page) ranges_.push_back({page, page});
    ranges_.end()[-1].end += page_bytes_;
  });
  std::ranges::sort(ranges_, std::greater(), [](const Range& range) { return range.end - range.begin; });
  // What exceeds the last cache would be cold on any machine.
  size_t first = ranges_.size();
  for (bytes_ = 0;
       first > 0 && bytes_ + (ranges_[first - 1].end - ranges_[first - 1].begin) <= last_cache_bytes();
       --first)
    bytes_ += ranges_[first - 1].end - ranges_[first - 1].begin;
  std::copy(ranges_.begin() + first, ranges_.end(), ranges_.begin());
  ranges_.resize(ranges_.size() - first);
}

void WorkingSet::fetch() const {
  for (int pass = bytes_ < twice_below ? 2 : 1; pass > 0; --pass)
    for (const Range& range : ranges_) fetch_lines(range.begin, range.end);
}

uint64_t WorkingSet::nanoseconds_to_fetch() const {
  return (bytes_ < twice_below ? 2 : 1) * bytes_ / line_bytes * nanoseconds_per_line;
}

}  // namespace ti::runtime
