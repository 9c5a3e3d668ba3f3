#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ti {

// An open file. Every failure is an InputError that names it.
class File {
 public:
  static File open(const std::string& path);
  // Replaces any file of that name. What the user asked for is made through an Output.
  static File create(const std::string& path);
  static File append_to(const std::string& path);
  static File standard_output();
  // Has no name in TMPDIR, so it goes away however the program ends.
  static File temporary();

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::string& path() const { return path_; }
  uint64_t size() const;
  // Both give fewer than `size` bytes only at the end of the file. Only `read` and `write` work on a pipe.
  size_t read(char* data, size_t size);
  size_t read_at(uint64_t offset, char* data, size_t size) const;
  void write(std::string_view data);
  void write_at(uint64_t offset, std::string_view data) const;
  // After the last write: a network file system may report a full disk only now.
  void close();

 private:
  File(int descriptor, std::string path, const char* verb);
  [[noreturn]] void fail(const char* verb) const;

  int descriptor_;
  std::string path_;
};

enum class FileKind : uint8_t { missing, regular, folder, stream };
FileKind file_kind(const std::string& path);

std::string temporary_folder();

}  // namespace ti
