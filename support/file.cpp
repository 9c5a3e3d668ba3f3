#include "support/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "support/error.h"

namespace ti {
namespace {

// Repeats `transfer(bytes done)` until `size` bytes have moved or it moves none. Negative on an error.
template <class Transfer>
ssize_t transfer_all(size_t size, Transfer transfer) {
  size_t done = 0;
  while (done < size) {
    ssize_t moved = transfer(done);
    if (moved == 0) break;
    if (moved < 0 && errno != EINTR) return -1;
    if (moved > 0) done += moved;
  }
  return static_cast<ssize_t>(done);
}

}  // namespace

File::File(int descriptor, std::string path, const char* verb)
    : descriptor_(descriptor), path_(std::move(path)) {
  if (descriptor < 0) fail(verb);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail("write");
}

File File::open(const std::string& path) {
  return {::open(path.c_str(), O_RDONLY | O_CLOEXEC), path, "open"};
}

File File::create(const std::string& path) {
  return {::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), path, "create"};
}

File File::append_to(const std::string& path) {
  return {::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), path, "write"};
}

File File::standard_output() { return {dup(STDOUT_FILENO), "standard output", "write"}; }

File File::temporary() {
  std::string path = temporary_folder() + "/ti-XXXXXX";
  int descriptor = mkostemp(path.data(), O_CLOEXEC);
  File file(descriptor, path, "create this temporary file (TMPDIR chooses its folder)");
  unlink(path.c_str());
  return file;
}

void File::fail(const char* verb) const {
  throw InputError(path_, 0, fmt::format("cannot {}: {}", verb, std::strerror(errno)));
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail("read");
  return status.st_size;
}

size_t File::read(char* data, size_t size) {
  ssize_t got =
      transfer_all(size, [&](size_t done) { return ::read(descriptor_, data + done, size - done); });
  if (got < 0) fail("read");
  return got;
}

size_t File::read_at(uint64_t offset, char* data, size_t size) const {
  ssize_t got = transfer_all(size, [&](size_t done) {
    return pread(descriptor_, data + done, size - done, static_cast<off_t>(offset + done));
  });
  if (got < 0) fail("read");
  return got;
}

void File::write(std::string_view data) {
  auto rest = [&](size_t done) { return ::write(descriptor_, data.data() + done, data.size() - done); };
  if (transfer_all(data.size(), rest) != static_cast<ssize_t>(data.size())) fail("write");
}

void File::write_at(uint64_t offset, std::string_view data) const {
  ssize_t put = transfer_all(data.size(), [&](size_t done) {
    return pwrite(descriptor_, data.data() + done, data.size() - done, static_cast<off_t>(offset + done));
  });
  if (put != static_cast<ssize_t>(data.size())) fail("write");
}

FileKind file_kind(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return FileKind::missing;
  if (S_ISDIR(status.st_mode)) return FileKind::folder;
  return S_ISREG(status.st_mode) ? FileKind::regular : FileKind::stream;
}

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace ti
