#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "support/file.h"
#include "test/trace/run_trace.h"
#include "trace/packed/bytes.h"
#include "trace/packed/format.h"
#include "trace/packed/packed_trace.h"

namespace {

using namespace ti::packed;

// Nearly every change would otherwise end at a checksum.
void mend_checksums(std::string& bytes) {
  Header header{};
  if (bytes.size() < sizeof header) return;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.index_offset > header.tables_offset || header.tables_offset > bytes.size()) return;
  uint64_t start = sizeof header;
  for (uint64_t entry = header.index_offset; entry + index_entry_size <= header.tables_offset;
       entry += index_entry_size) {
    uint64_t end = 0;
    std::memcpy(&end, &bytes[entry], sizeof end);
    if (end < start || end > header.index_offset) break;
    uint32_t crc = add_to_crc(0, std::string_view(bytes).substr(start, end - start));
    std::memcpy(&bytes[entry + sizeof end], &crc, sizeof crc);
    start = end;
  }
  header.file_size = bytes.size();
  header.tables_crc = add_to_crc(0, std::string_view(bytes).substr(header.tables_offset));
  std::memcpy(bytes.data(), &header, sizeof header);
}

// A few bytes can stand for more ranks and turns than any run could go through.
bool is_small(const ti::Trace& trace) {
  if (trace.info().ranks > 1000) return false;
  ti::Warnings warnings;
  auto reader = trace.read_all(warnings);
  int actions = 0;
  ti::Action action;
  for (ti::Rank rank = 0; rank < trace.info().ranks; ++rank) {
    while (reader->next(rank, action))
      if (++actions > 10000) return false;
    static_cast<void>(trace.loops_of(rank));
  }
  return true;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("trace", 0));
  std::string bytes(data, size);
  mend_checksums(bytes);
  ti::File::create(path).write_at(0, bytes);
  try {
    if (auto trace = ti::open_packed_trace(path); is_small(*trace)) ti::run_trace(*trace);
  } catch (const ti::InputError&) {
  }
  return 0;
}
