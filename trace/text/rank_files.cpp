#include "trace/text/rank_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "support/error.h"
#include "trace/text/spool.h"

namespace ti::text {
namespace {

constexpr int64_t reserved_descriptors = 64;

// Opening a file costs several times as much as reading a buffer from it, so files stay open while the
// process has descriptors to spare: up to half of what it may have, less a reserve.
std::atomic<int64_t>& spare_descriptors() {
  static std::atomic<int64_t> spare = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, 1 << 17)) / 2 - reserved_descriptors;
  }();
  return spare;
}

// Once a process has threads, the kernel pauses for milliseconds each time that its table of descriptors
// grows.
void make_room_for_descriptors(int64_t files) {
  int64_t highest = std::min(files, spare_descriptors().load()) + reserved_descriptors;
  if (int spare = fcntl(STDERR_FILENO, F_DUPFD, static_cast<int>(highest)); spare >= 0) close(spare);
}

std::shared_ptr<const File> keep_open(File opened) {
  auto* file = new File(std::move(opened));
  --spare_descriptors();
  return {file, [](const File* kept) {
            delete kept;
            ++spare_descriptors();
          }};
}

class RankFiles : public Layout {
 public:
  RankFiles(std::string index, std::vector<RankFile> files)
      : index_(std::move(index)), files_(std::move(files)) {
    make_room_for_descriptors(std::ssize(files_));
  }

  Rank ranks() const override { return static_cast<Rank>(files_.size()); }
  bool is_one_file() const override { return false; }

  std::string file_of(Rank rank) const override { return files_[rank].path; }

  RankLines lines_of(Rank rank, size_t capacity) const override {
    const RankFile& named = files_[rank];
    try {
      return open(named.path, rank, capacity);
    } catch (const InputError&) {
      std::string found = existing_variant(named.path);
      if (found == named.path) throw;
      if (found.empty())
        throw InputError(index_, named.line,
                         fmt::format("the file of rank {} is missing: {}", rank, named.path));
      return open(found, rank, capacity);
    }
  }

 private:
  RankLines open(const std::string& path, Rank rank, size_t capacity) const {
    RankLines lines{.rank = rank, .layout = this};
    File file = File::open(path);
    uint64_t size = file.size();
    FileWindow window;
    if (size > capacity && spare_descriptors() > 0) {
      lines.file = keep_open(std::move(file));
      window = FileWindow(*lines.file, 0, size, capacity);
    } else {
      window = FileWindow(path, 0, size, capacity);
      window.refill_from(file);
    }
    lines.window = spool_.plain(std::move(window), path, capacity);
    return lines;
  }

  std::string index_;
  std::vector<RankFile> files_;
  mutable Spool spool_;
};

}  // namespace

std::unique_ptr<Layout> rank_files_layout(std::string index, std::vector<RankFile> files) {
  return std::make_unique<RankFiles>(std::move(index), std::move(files));
}

std::string existing_variant(const std::string& path) {
  for (const char* ending : {"", ".gz", ".zst"})
    if (file_kind(path + ending) == FileKind::regular) return path + ending;
  return {};
}

}  // namespace ti::text
