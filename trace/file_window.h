#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "support/file.h"

namespace ti {

// A small buffer that slides over part of a file. It holds no descriptor between reads, and no memory
// before the first, so a reader may have one for each of a million ranks.
class FileWindow {
 public:
  static constexpr uint64_t file_end = UINT64_MAX;
  static constexpr size_t default_capacity = 4096;
  // This many zero bytes follow the unread ones, so that a parser may load whole words.
  static constexpr size_t padding = 32;

  FileWindow() = default;
  // Over bytes `begin` to `end` - 1, or as many of them as there are.
  explicit FileWindow(std::string path, uint64_t begin = 0, uint64_t end = file_end,
                      size_t capacity = default_capacity)
      : path_(std::move(path)), next_offset_(begin), end_offset_(end), capacity_(capacity) {}
  // Over a file that is open anyway, and outlives the window.
  FileWindow(const File& file, uint64_t begin, uint64_t end, size_t capacity = default_capacity)
      : file_(&file), next_offset_(begin), end_offset_(end), capacity_(capacity) {}
  // Another window at the same place.
  FileWindow(const FileWindow& other);
  FileWindow(FileWindow&&) = default;
  FileWindow& operator=(FileWindow&&) = default;

  // Valid until the next refill.
  std::string_view unread() const { return {cursor_, static_cast<size_t>(limit_ - cursor_)}; }
  void consume(size_t bytes) { cursor_ += bytes; }

  // Keeps what is unread and reads on, in a larger buffer if that fills over half of it. False at the end.
  // Throws InputError.
  bool refill();
  // The same, for one who has its file open.
  bool refill_from(const File& file);
  // Refills until `bytes` are unread. False if the end comes first.
  bool ensure(size_t bytes) {
    while (unread().size() < bytes)
      if (!refill()) return false;
    return true;
  }
  // Goes on with another part of the same file.
  void seek(uint64_t begin, uint64_t end = file_end);
  // Gives back the buffer. The next refill reads the unread bytes again.
  void release();

  // Of the first unread byte, in the file.
  uint64_t offset() const { return next_offset_ - unread().size(); }
  // Known after the first refill, if it was given as file_end.
  uint64_t end_offset() const { return end_offset_; }
  const std::string& path() const { return file_ != nullptr ? file_->path() : path_; }

 private:
  static constexpr char nothing[padding] = {};
  const char* cursor_ = nothing;
  const char* limit_ = nothing;
  std::unique_ptr<char[]> buffer_;
  size_t allocated_ = 0;
  std::string path_;
  const File* file_ = nullptr;
  uint64_t next_offset_ = 0;
  uint64_t end_offset_ = 0;
  size_t capacity_ = default_capacity;
};

}  // namespace ti
