#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "support/error.h"
#include "support/file.h"
#include "trace/packed/packed_trace.h"
#include "trace/validate.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("trace", 0));
  ti::File::create(path).write_at(0, {data, size});
  try {
    auto trace = ti::open_packed_trace(path);
    ti::Warnings warnings;
    auto reader = trace->read_all(warnings);
    ti::Action action;
    for (ti::Rank rank = 0; rank < trace->info().ranks; ++rank)
      while (reader->next(rank, action))
        if (!ti::why_invalid(action, rank).empty()) std::abort();
  } catch (const ti::InputError&) {
    return 0;
  }
  return 0;
}
