#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "support/file.h"
#include "trace/file_window.h"

namespace ti::text {

// Plain copies of files that cannot be read in place: compressed ones, UTF-16, pipes. They share one
// temporary file, since a decompressor for each rank would take from 40 KiB to 8 MiB of memory.
// Safe to share between threads.
class Spool {
 public:
  // Over the text of `path`: in place if it can be, or else in its copy, which is made once.
  FileWindow open(const std::string& path, size_t capacity);
  // The same for a window that is at the start of `path`.
  FileWindow plain(FileWindow window, const std::string& path, size_t capacity);
  // Over part of the text that `open` gives, in the offsets of that window.
  FileWindow part(const std::string& path, uint64_t begin, uint64_t end, size_t capacity);

 private:
  struct Extent {
    uint64_t begin = 0;
    uint64_t end = 0;
  };
  FileWindow copy_of(const std::string& path, size_t capacity);
  Extent append(const std::string& path);

  std::mutex mutex_;
  std::optional<File> file_;
  std::map<std::string, Extent> copies_;
  uint64_t size_ = 0;
};

}  // namespace ti::text
