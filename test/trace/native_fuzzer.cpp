// The input is one rank's file. Its header says which rank, and the other ranks have none.

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/error.h"
#include "support/file.h"
#include "trace/native/format.h"
#include "trace/native/native_trace.h"
#include "trace/validate.h"

namespace {

struct Folder {
  Folder() {
    if (mkdtemp(path.data()) == nullptr) std::abort();
  }
  ~Folder() { std::filesystem::remove_all(path); }
  std::string path = std::filesystem::temp_directory_path() / "native-fuzzer-XXXXXX";
};

void read_rank(const std::string& folder, ti::Rank rank) {
  auto trace = ti::open_native_trace(folder);
  ti::Warnings warnings;
  auto reader = trace->read(rank, rank + 1, warnings);
  for (ti::Action action; reader->next(rank, action);)
    if (!ti::why_invalid(action, rank).empty()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const Folder folder;
  std::string bytes(data, size);
  ti::native::Header header;
  if (size >= sizeof header) {
    std::memcpy(&header, data, sizeof header);
    // Most changes would otherwise end at a wrong length, or at the files of the other ranks.
    if (header.elapsed % 16 != 0) header.length = size;
    header.flags &= ~ti::native::file_flag::complete;
    std::memcpy(bytes.data(), &header, sizeof header);
  }
  std::string path = folder.path + "/rank-" + std::to_string(header.rank) + ".ti";
  ti::File::create(path).write_at(0, bytes);
  try {
    read_rank(folder.path, header.rank);
  } catch (const ti::InputError&) {
  }
  std::filesystem::remove(path);
  return 0;
}
