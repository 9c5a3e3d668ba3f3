// The input is one rank's file. Each of the first few ranks gets a copy, and any others have none.

#include <cstring>
#include <filesystem>

#include "support/file.h"
#include "test/trace/run_trace.h"
#include "trace/native/format.h"
#include "trace/native/native_trace.h"

namespace {

struct Folder {
  Folder() {
    if (mkdtemp(path.data()) == nullptr) std::abort();
  }
  ~Folder() { std::filesystem::remove_all(path); }
  std::string path = std::filesystem::temp_directory_path() / "native-fuzzer-XXXXXX";
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  constexpr int most_copies = 3;
  Folder folder;
  std::string bytes(data, size);
  ti::native::Header header;
  size_t header_size = std::min(size, sizeof header);
  std::memcpy(&header, bytes.data(), header_size);
  // Most changes would otherwise end at a wrong length.
  if (header.elapsed % 16 != 1) header.length = std::min<uint64_t>(header.length, size);
  for (header.rank = 0; header.rank < std::clamp(header.ranks, 1, most_copies); ++header.rank) {
    std::memcpy(bytes.data(), &header, header_size);
    ti::File::create(folder.path + "/rank-" + std::to_string(header.rank) + ".ti").write_at(0, bytes);
  }
  try {
    ti::run_trace(*ti::open_native_trace(folder.path));
  } catch (const ti::InputError&) {
  }
  return 0;
}
