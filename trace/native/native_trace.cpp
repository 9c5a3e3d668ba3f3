#include "trace/native/native_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "support/error.h"
#include "support/file.h"
#include "trace/native/rank_reader.h"

namespace ti {
namespace native {
namespace {

namespace fs = std::filesystem;

// The buffers of all ranks together.
constexpr size_t buffer_budget = size_t{64} << 20;

std::string rank_file_name(Rank rank) { return fmt::format("{}{}{}", rank_prefix, rank, rank_suffix); }

std::optional<Rank> rank_named_by(const std::string& name) {
  Rank rank = -1;
  if (name.starts_with(rank_prefix))
    std::from_chars(name.data() + std::strlen(rank_prefix), name.data() + name.size(), rank);
  return rank >= 0 && name == rank_file_name(rank) ? std::optional(rank) : std::nullopt;
}

// Sorted; at most `limit` of them.
std::vector<Rank> ranks_in(const std::string& folder, size_t limit = SIZE_MAX) {
  std::vector<Rank> ranks;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator() && ranks.size() < limit;
       entry.increment(error))
    if (std::optional<Rank> rank = rank_named_by(entry->path().filename())) ranks.push_back(*rank);
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

bool starts_with_magic(const std::string& path) {
  char start[sizeof magic] = {};
  return file_kind(path) == FileKind::regular &&
         File::open(path).read_at(0, start, sizeof start) == sizeof start &&
         std::memcmp(start, magic, sizeof magic) == 0;
}

// Nothing if the rank made its file but could not write to it.
std::optional<Header> read_header(const std::string& path, Rank rank) {
  if (file_kind(path) != FileKind::regular) throw InputError(path, 0, "this is not a regular file");
  File file = File::open(path);
  Header header;
  size_t size = file.read_at(0, reinterpret_cast<char*>(&header), sizeof header);
  if (header.version == 0 && header.magic[0] == 0 && header.length == 0) return std::nullopt;
  if (std::memcmp(header.magic, magic, sizeof magic) != 0)
    throw InputError(path, 0, "this is not a file of a ticc recording");
  if (size >= header_bytes(1) && (header.version < 1 || header.version > version))
    throw InputError(path, 0,
                     fmt::format("the format has version {}, and this ti reads versions 1 to {}",
                                 header.version, version));
  size_t own_size = header_bytes(header.version);
  if (size < own_size) throw InputError(path, 0, "the file is cut off within its header");
  std::memset(reinterpret_cast<char*>(&header) + own_size, 0, sizeof header - own_size);
  if (header.ending.cause > Cause::exited)
    throw InputError(path, 0, "the header is damaged: its ending is unknown");
  if (header.ranks > max_ranks || header.rank != rank || rank >= header.ranks)
    throw InputError(path, 0,
                     fmt::format("the file says that it is rank {} of {}", header.rank, header.ranks));
  if (header.length > file.size())
    throw InputError(
        path, 0, fmt::format("the file is cut off: it has {} of its {} bytes", file.size(), header.length));
  header.length = std::max<uint64_t>(header.length, own_size);
  return header;
}

RankFile file_with(const Header& header) {
  Cause cause = header.ending.cause;
  bool counts = (header.flags & file_flag::complete) != 0 ? cause == Cause::outside : cause >= Cause::refused;
  return {header.rank, header.flags, header.version, header.length,
          counts ? std::make_shared<Ending>(header.ending) : nullptr};
}

class NativeTrace final : public Trace {
 public:
  explicit NativeTrace(std::string folder)
      : folder_(std::move(folder)), shared_{.symbols = Symbols(fs::path(folder_) / symbols_file)} {
    for (Rank rank : ranks_in(folder_)) add_file(rank);
    if (info_.ranks == 0) throw InputError(folder_, 0, "no rank of this recording wrote anything");
    if (files_.back().rank >= info_.ranks) refuse_other_run(files_.back().rank);
    if (std::ssize(files_) < info_.ranks) {
      if (info_.complete) refuse_missing_files();
      info_.complete = false;
    }
    if (!info_.complete) info_.elapsed = 0;
    shared_.ranks = info_.ranks;
    shared_.definitions.intern(Communicator(info_.ranks));
  }

  const TraceInfo& info() const override { return info_; }
  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override;
  std::string file_of(Rank rank) const override { return fs::path(folder_) / rank_file_name(rank); }

  RankFile file(Rank rank) const {
    auto found =
        std::partition_point(files_.begin(), files_.end(), [&](auto& file) { return file.rank < rank; });
    return found != files_.end() && found->rank == rank ? *found : RankFile{rank};
  }
  Shared& shared() const { return shared_; }

 private:
  void add_file(Rank rank) {
    std::optional<Header> header = read_header(file_of(rank), rank);
    files_.push_back(header ? file_with(*header) : RankFile{rank});
    info_.complete &= (files_.back().flags & file_flag::complete) != 0;
    if (!header) return;
    if (info_.ranks == 0) {
      run_ = header->run;
      info_.ranks = header->ranks;
      info_.library.assign(header->library, strnlen(header->library, sizeof header->library));
      info_.library_version = {header->library_version[0], header->library_version[1]};
      info_.ranks_per_node = static_cast<int32_t>(std::min<uint32_t>(header->shown_node_ranks, max_ranks));
    }
    if (header->run != run_ || header->ranks != info_.ranks) refuse_other_run(rank);
    info_.counted_work |= (header->flags & file_flag::counted_work) != 0;
    info_.elapsed = std::max(info_.elapsed, static_cast<double>(header->elapsed) * 1e-9);
    add_cores(*header);
  }

  void add_cores(const Header& header) {
    RecordingNode node{static_cast<int32_t>(std::min<uint32_t>(header.node_ranks, max_ranks)),
                       static_cast<int32_t>(std::min<uint32_t>(header.node_cores, max_threads))};
    RecordingNode& fullest = info_.recorded_on;
    if (node.cores != 0 && int64_t{node.ranks} * fullest.cores >= int64_t{fullest.ranks} * node.cores)
      fullest = node;
    if (header.threads <= 1) return;
    auto threads = static_cast<int32_t>(std::min<uint32_t>(header.threads, max_threads));
    double helpers =
        static_cast<double>(header.helper_time) / std::max(1.0, static_cast<double>(header.own_time));
    info_.teams.resize(info_.ranks);
    info_.teams[header.rank] = {threads, std::min<double>(threads, 1 + helpers)};
  }

  [[noreturn]] void refuse_other_run(Rank rank) const {
    throw InputError(file_of(rank), 0, "this file is from another run than those of the lower ranks");
  }

  [[noreturn]] void refuse_missing_files() const {
    Rank rank = 0;
    while (rank < std::ssize(files_) && files_[rank].rank == rank) ++rank;
    throw InputError(
        file_of(rank), 0,
        fmt::format(
            "this file is missing: the folder has {} of the run's {} ranks; if the nodes "
            "share no folder, copy each node's files here; otherwise the rest ran without the ticc runtime",
            files_.size(), info_.ranks));
  }

  std::string folder_;
  mutable Shared shared_;
  TraceInfo info_{.compute_unit = ComputeUnit::nanoseconds};
  uint64_t run_ = 0;
  std::vector<RankFile> files_;  // Sorted by rank.
};

class NativeReader final : public Reader {
 public:
  NativeReader(const NativeTrace& trace, Rank first, Rank end, Warnings& warnings)
      : trace_(trace), first_(first), warnings_(warnings), readers_(end - first), ended_(end - first) {
    for (Rank rank = first; rank < end; ++rank) total_bytes_ += trace.file(rank).length;
  }

  bool next(Rank rank, Action& action) override {
    std::unique_ptr<RankReader>& reader = readers_[rank - first_];
    if (reader == nullptr && !begin(rank)) [[unlikely]]
      return false;
    if (reader->next(action, lists_)) [[likely]]
      return true;
    end(rank);
    return false;
  }

  bool skim(Rank rank, Batch& batch) override {
    batch.clear();
    std::unique_ptr<RankReader>& reader = readers_[rank - first_];
    if (reader == nullptr && !begin(rank)) return false;
    if (!reader->skim(batch, lists_, known_)) end(rank);
    return !batch.gists().empty();
  }

  std::unique_ptr<Reader> fork(Rank rank, Warnings& warnings) const override {
    if (readers_[rank - first_] == nullptr) return nullptr;
    auto other = std::make_unique<NativeReader>(trace_, rank, rank + 1, warnings);
    other->readers_[0] = std::make_unique<RankReader>(*readers_[rank - first_]);
    return other;
  }

  double progress() const override {
    uint64_t bytes = ended_bytes_;
    for (const auto& reader : readers_) bytes += reader != nullptr ? reader->offset() : 0;
    return total_bytes_ == 0 ? 1 : static_cast<double>(bytes) / static_cast<double>(total_bytes_);
  }

 private:
  bool begin(Rank rank) {
    if (ended_[rank - first_]) return false;
    RankFile file = trace_.file(rank);
    if ((file.flags & file_flag::complete) == 0)
      warnings_.add(why_incomplete(file), trace_.file_of(rank), 1, rank);
    if (file.length == 0) {
      ended_[rank - first_] = true;
      return false;
    }
    size_t buffer = std::clamp<size_t>(buffer_budget / trace_.info().ranks, 2048, 65536);
    readers_[rank - first_] = std::make_unique<RankReader>(trace_.shared(), trace_.file_of(rank), file,
                                                           std::min<uint64_t>(buffer, file.length));
    return true;
  }

  void end(Rank rank) {
    ended_bytes_ += readers_[rank - first_]->offset();
    readers_[rank - first_].reset();
    ended_[rank - first_] = true;
  }

  static const char* why_incomplete(const RankFile& file) {
    if (file.length == 0) return "the trace is incomplete: this rank's file is missing or empty";
    if ((file.flags & file_flag::cut) != 0)
      return "the trace is incomplete: this rank's file could not grow, and the program went on unrecorded";
    return "the trace is incomplete: this rank never left MPI_Finalize";
  }

  const NativeTrace& trace_;
  Rank first_;
  Warnings& warnings_;
  std::vector<std::unique_ptr<RankReader>> readers_;
  std::vector<bool> ended_;
  Lists lists_;
  KnownCalls known_;
  uint64_t total_bytes_ = 0;
  uint64_t ended_bytes_ = 0;
};

std::unique_ptr<Reader> NativeTrace::read(Rank first, Rank end, Warnings& warnings) const {
  return std::make_unique<NativeReader>(*this, first, end, warnings);
}

std::string folder_of(const std::string& path) {
  if (file_kind(path) == FileKind::folder) return path;
  fs::path parent = fs::path(path).parent_path();
  return parent.empty() ? "." : parent;
}

}  // namespace
}  // namespace native

bool is_native_trace(const std::string& path) {
  using namespace native;
  if (file_kind(path) != FileKind::folder) return starts_with_magic(path);
  std::vector<Rank> ranks = ranks_in(path, 1);
  if (ranks.empty()) return false;
  return starts_with_magic(fs::path(path) / rank_file_name(ranks[0])) ||
         file_kind(fs::path(path) / run_file) == FileKind::regular;
}

std::unique_ptr<Trace> open_native_trace(const std::string& path, const OpenOptions& /*options*/) {
  return std::make_unique<native::NativeTrace>(native::folder_of(path));
}

void save_native_symbols(const std::string& path, Warnings& warnings) {
  native::NativeTrace trace(native::folder_of(path));
  std::unique_ptr<Reader> reader = trace.read_all(warnings);
  Action action;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank)
    while (reader->next(rank, action)) {
    }
  trace.shared().symbols.save();
}

}  // namespace ti
