// Any bytes are either refused or read as valid actions, and what `ti cat` prints of those is stable.

#include <sys/mman.h>
#include <unistd.h>

#include "test/trace/run_trace.h"
#include "trace/text/text_trace.h"
#include "trace/text/writer.h"

namespace {

std::unique_ptr<ti::Trace> open(std::string_view bytes) {
  static int memory = memfd_create("trace", 0);
  if (ftruncate(memory, 0) != 0 || pwrite(memory, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return ti::open_text_trace("/proc/self/fd/" + std::to_string(memory), {});
}

// Empty for a trace that is too large.
std::string cat(std::string_view bytes) {
  auto trace = open(bytes);
  if (trace->info().ranks > ti::most_fuzzed_ranks) return {};
  ti::Warnings warnings;
  auto reader = trace->read_all(warnings);
  ti::text::Writer writer(trace->info());
  std::string text = writer.header();
  ti::Action action;
  for (ti::Rank rank = 0; rank < trace->info().ranks; ++rank)
    while (reader->next(rank, action)) text += writer.lines(rank, action);
  return text;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string text;
  try {
    std::string_view bytes(reinterpret_cast<const char*>(data), size);
    text = cat(bytes);
    ti::run_trace(*open(bytes));
  } catch (const ti::InputError&) {
    return 0;
  }
  if (!text.empty() && cat(text) != text) std::abort();
  return 0;
}
