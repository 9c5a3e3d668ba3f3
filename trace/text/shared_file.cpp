// Only the whole file shows how many ranks there are, so it is read once when it is opened, and that pass
// notes where each rank's first and last lines are. If these spans hardly overlap, as in the output of
// `ti cat`, each rank reads its span in place and skips the lines of others.
//
// If the ranks are interleaved, that would read the file once for each rank, and queues of lines read ahead
// would grow with the trace. A second pass then sorts the lines by rank into a temporary file.

#include "trace/text/shared_file.h"

#include <fmt/core.h>

#include <optional>
#include <unordered_map>

#include "support/error.h"
#include "trace/text/fields.h"

namespace ti::text {
namespace {

constexpr size_t scan_capacity = 64 << 10;
constexpr size_t max_ranks_without_lines = 1 << 16;

struct Span {
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t lines_before = 0;
  uint64_t sorted_size = 0;
};

struct ActionLine {
  Rank rank;
  uint64_t number;
  uint64_t begin;
  uint64_t end;
  bool prefixed;
  std::string_view text;

  void append_numbered(std::string& out) const {
    out.append(prefixed ? "p" : "").append(std::to_string(number)).append(text).append("\n");
  }
};

class SharedFile : public Layout {
 public:
  SharedFile(std::string path, std::unique_ptr<Spool> spool, Definitions& definitions)
      : path_(std::move(path)), spool_(std::move(spool)) {
    find_spans(definitions);
    if (!worth_reading_in_place()) sort_by_rank();
  }

  Rank ranks() const override { return ranks_; }
  std::string file_of(Rank) const override { return path_; }
  bool is_one_file() const override { return true; }

  RankLines lines_of(Rank rank, size_t capacity) const override {
    auto found = spans_.find(rank);
    Span span = found != spans_.end() ? found->second : Span();
    if (sorted_)
      return {0, rank, RankLines::Mode::numbered, false, {*sorted_, span.begin, span.end, capacity}, this};
    return {span.lines_before,
            rank,
            RankLines::Mode::shared,
            false,
            spool_->part(path_, span.begin, span.end, capacity),
            this};
  }

 private:
  template <class OnAction, class OnComment>
  void scan(OnAction on_action, OnComment on_comment) {
    FileWindow window = spool_->open(path_, scan_capacity);
    uint64_t number = 1;
    try {
      uint64_t begin = window.offset();
      for (std::string_view text; next_line(window, text); ++number, begin = window.offset()) {
        if (text.starts_with('#')) on_comment(text);
        if (text.empty() || text[0] == '#') continue;
        std::string_view first = take_word(text);
        on_action(ActionLine{to_rank(first), number, begin, window.offset(), !is_digit(first[0]), text});
      }
    } catch (const SyntaxError& error) {
      throw InputError(path_, number, error.what());
    }
  }

  void find_spans(Definitions& definitions) {
    uint64_t line_of_last_rank = 0;
    std::string numbered;
    auto note = [&](const ActionLine& line) {
      Span& span = spans_.try_emplace(line.rank, Span{line.begin, 0, line.number - 1}).first->second;
      span.end = size_ = line.end;
      numbered.clear();
      line.append_numbered(numbered);
      span.sorted_size += numbered.size();
      if (line.rank < ranks_) return;
      ranks_ = line.rank + 1;
      line_of_last_rank = line.number;
    };
    scan(note, [&](std::string_view comment) { header_.read(comment, definitions); });
    if (spans_.empty()) throw InputError(path_, 0, "the trace is empty: it has no actions");
    if (header_.info && header_.info->ranks < ranks_)
      throw InputError(
          path_, line_of_last_rank,
          fmt::format("rank {} is out of range: the header gives {} ranks", ranks_ - 1, header_.info->ranks));
    if (header_.info) ranks_ = header_.info->ranks;
    if (ranks_ - spans_.size() > max_ranks_without_lines)
      throw InputError(
          path_, line_of_last_rank,
          fmt::format("the trace would have {} ranks, but only {} have any line", ranks_, spans_.size()));
  }

  bool worth_reading_in_place() const {
    uint64_t total = 0;
    for (const auto& [rank, span] : spans_) total += span.end - span.begin;
    return total <= 2 * size_ + scan_capacity;
  }

  void sort_by_rank() {
    sorted_.emplace(File::temporary());
    uint64_t offset = 0;
    for (auto& [rank, span] : spans_) {
      span.begin = span.end = offset;
      offset += span.sorted_size;
    }
    std::vector<std::string> waiting(ranks_);
    auto flush = [&](Rank rank) {
      Span& span = spans_[rank];
      sorted_->write_at(span.end, waiting[rank]);
      span.end += waiting[rank].size();
      waiting[rank].clear();
    };
    auto add = [&](const ActionLine& line) {
      if (line.rank >= ranks_) throw SyntaxError("the file changed while it was being read");
      line.append_numbered(waiting[line.rank]);
      if (waiting[line.rank].size() >= FileWindow::default_capacity * 3 / 4) flush(line.rank);
    };
    scan(add, [](std::string_view) {});
    for (Rank rank = 0; rank < ranks_; ++rank) flush(rank);
  }

  std::string path_;
  std::unique_ptr<Spool> spool_;
  std::optional<File> sorted_;
  std::unordered_map<Rank, Span> spans_;
  Rank ranks_ = 0;
  uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<Layout> shared_file_layout(const std::string& path, std::unique_ptr<Spool> spool,
                                           Definitions& definitions) {
  return std::make_unique<SharedFile>(path, std::move(spool), definitions);
}

}  // namespace ti::text
