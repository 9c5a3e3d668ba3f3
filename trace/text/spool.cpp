#include "trace/text/spool.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/text_file.h"
#include "trace/text/layout.h"

namespace ti::text {
namespace {

// Real traces shrink from 5 to 50 times. A file that claims far more would only fill the disk.
constexpr uint64_t max_expansion = 500;
constexpr uint64_t always_allowed = 256 << 20;
constexpr uint64_t max_piped = uint64_t{64} << 30;
// Fixed, so that the answer does not depend on the size of a buffer.
constexpr size_t head_size = 1024;

// Whether the first line is printable ASCII, and ends as the line reader expects. What starts otherwise is
// left to the libraries.
bool starts_plainly(std::string_view head) {
  auto end = std::ranges::find_if(head, [](char c) { return (c < ' ' || c > '~') && c != '\t'; });
  std::string_view rest(end, head.end());
  return rest.empty() ? head.size() < head_size : rest.starts_with('\n') || rest.starts_with("\r\n");
}

}  // namespace

FileWindow Spool::open(const std::string& path, size_t capacity) {
  if (file_kind(path) == FileKind::stream) return copy_of(path, capacity);
  return plain(FileWindow(path, 0, FileWindow::file_end, capacity), path, capacity);
}

FileWindow Spool::plain(FileWindow window, const std::string& path, size_t capacity) {
  window.ensure(head_size);
  return starts_plainly(window.unread().substr(0, head_size)) ? std::move(window) : copy_of(path, capacity);
}

FileWindow Spool::part(const std::string& path, uint64_t begin, uint64_t end, size_t capacity) {
  std::lock_guard lock(mutex_);
  return copies_.contains(path) ? FileWindow(*file_, begin, end, capacity)
                                : FileWindow(path, begin, end, capacity);
}

FileWindow Spool::copy_of(const std::string& path, size_t capacity) {
  std::lock_guard lock(mutex_);
  auto found = copies_.find(path);
  if (found == copies_.end()) found = copies_.emplace(path, append(path)).first;
  return {*file_, found->second.begin, found->second.end, capacity};
}

Spool::Extent Spool::append(const std::string& path) {
  if (!file_) file_.emplace(File::temporary());
  uint64_t limit = file_kind(path) == FileKind::stream
                       ? max_piped
                       : std::max(always_allowed, max_expansion * File::open(path).size());
  uint64_t begin = size_;
  uint64_t line_start = size_;
  stream_text_file(path, limit, [&](std::string_view piece) {
    file_->write_at(size_, piece);
    if (size_t last = piece.rfind('\n'); last != piece.npos) line_start = size_ + last + 1;
    size_ += piece.size();
    // Either is refused where its line is read, so the rest is not needed.
    return size_ - line_start <= 2 * max_line_bytes && piece.find('\0') == piece.npos;
  });
  return {begin, size_};
}

}  // namespace ti::text
