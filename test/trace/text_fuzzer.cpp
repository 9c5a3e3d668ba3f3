// Any bytes are either refused or read as valid actions, and what `ti cat` prints of those is stable.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "support/error.h"
#include "trace/text/text_trace.h"
#include "trace/text/writer.h"
#include "trace/validate.h"

namespace {

// Empty for a trace that is too large to be worth the time.
std::string cat(std::string_view bytes) {
  constexpr ti::Rank most_ranks = 64;
  static int memory = memfd_create("trace", 0);
  if (ftruncate(memory, 0) != 0 || pwrite(memory, bytes.data(), bytes.size(), 0) < 0) std::abort();
  auto trace = ti::open_text_trace("/proc/self/fd/" + std::to_string(memory), {});
  if (trace->info().ranks > most_ranks) return {};
  ti::Warnings warnings;
  auto reader = trace->read_all(warnings);
  ti::text::Writer writer(trace->info());
  std::string text = writer.header();
  ti::Action action;
  for (ti::Rank rank = 0; rank < trace->info().ranks; ++rank) {
    while (reader->next(rank, action)) {
      if (!ti::why_invalid(action, rank).empty()) std::abort();
      text += writer.lines(rank, action);
    }
  }
  return text;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string text;
  try {
    text = cat({reinterpret_cast<const char*>(data), size});
  } catch (const ti::InputError&) {
    return 0;
  }
  if (!text.empty() && cat(text) != text) std::abort();
  return 0;
}
