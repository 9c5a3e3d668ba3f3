#pragma once

#include <string>
#include <string_view>

#include "support/file.h"

namespace ti {

// Buffers text on its way to a new file. Any failure is an InputError that names the file.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path) : file_(File::create(path)) {}

  void write(std::string_view text) {
    buffer_ += text;
    if (buffer_.size() < capacity) return;
    file_.write(buffer_);
    buffer_.clear();
  }

  // Must follow the last write.
  void flush() {
    file_.write(buffer_);
    file_.close();
  }

 private:
  static constexpr size_t capacity = 64 << 10;
  File file_;
  std::string buffer_;
};

}  // namespace ti
