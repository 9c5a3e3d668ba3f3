#include "trace/file_window.h"

#include <algorithm>
#include <cstring>

namespace ti {

bool FileWindow::refill() {
  if (next_offset_ >= end_offset_) return false;
  return file_ != nullptr ? refill_from(*file_) : refill_from(File::open(path_));
}

bool FileWindow::refill_from(const File& file) {
  if (end_offset_ == file_end) end_offset_ = std::max(file.size(), next_offset_);
  std::string_view kept = unread();
  size_t wanted =
      std::min<uint64_t>(std::max(capacity_, 2 * kept.size()) - kept.size(), end_offset_ - next_offset_);
  if (kept.size() + wanted > allocated_ || buffer_ == nullptr) {
    allocated_ = kept.size() + wanted;
    auto larger = std::make_unique_for_overwrite<char[]>(allocated_ + padding);
    std::memcpy(larger.get(), kept.data(), kept.size());
    buffer_ = std::move(larger);
  } else {
    std::memmove(buffer_.get(), kept.data(), kept.size());
  }
  cursor_ = buffer_.get();
  limit_ = cursor_ + kept.size();
  size_t got = file.read_at(next_offset_, buffer_.get() + kept.size(), wanted);
  std::memset(buffer_.get() + kept.size() + got, 0, padding);
  limit_ += got;
  next_offset_ += got;
  if (got < wanted) end_offset_ = next_offset_;
  return got > 0;
}

void FileWindow::seek(uint64_t begin, uint64_t end) {
  cursor_ = limit_ = nothing;
  next_offset_ = begin;
  end_offset_ = end;
}

void FileWindow::release() {
  seek(offset(), end_offset_);
  buffer_.reset();
  allocated_ = 0;
}

FileWindow::FileWindow(const FileWindow& other)
    : allocated_(std::min(other.unread().size(), default_capacity)),
      path_(other.path_),
      file_(other.file_),
      next_offset_(other.offset() + allocated_),
      end_offset_(other.end_offset_),
      capacity_(other.capacity_) {
  buffer_ = std::make_unique_for_overwrite<char[]>(allocated_ + padding);
  std::memset(buffer_.get() + allocated_, 0, padding);
  cursor_ = buffer_.get();
  limit_ = std::copy_n(other.cursor_, allocated_, buffer_.get());
}

}  // namespace ti
