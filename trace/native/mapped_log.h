// A rank's file, written through a mapped window. It runs inside the user's program, so it needs only libc.
//
// A record is written first and the header's length after it, so the file is whole at every instant, and
// outlives a killed process with no system call for each record. Disk space is claimed before it is mapped:
// a full disk is then an error code, not a SIGBUS.
//
// Where a file system refuses a shared writable mapping, the window is plain memory, and is written out when
// it moves and at `flush`. A killed process then loses what came after that.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "trace/native/format.h"

namespace ti::native {

class MappedLog {
 public:
  // Takes over `descriptor`, a new file that is open to read and write. Returns errno's value, or 0.
  int open(int descriptor, const Header& header) {
    descriptor_ = descriptor;
    if (!slide(sizeof(Header))) return error_;
    void* mapped = map(0, sizeof(Header));
    if (mapped == MAP_FAILED) return error_ = errno;
    header_ = lasting_header_ = static_cast<Header*>(mapped);
    *header_ = header;
    commit(cursor_ + sizeof(Header));
    flush();
    return error_;
  }

  // Makes the file whole. A mapped one always is.
  void flush() {
    if (!is_buffered_ || lasting_header_ == nullptr || owner_ != getpid()) return;
    if (window_ != nullptr) {
      uint64_t start = std::max<uint64_t>(window_offset_, sizeof(Header));
      if (write_at(start, window_ + (start - window_offset_), length() - start)) {
        written_ = length();
      } else {
        fail(errno);
        header_->length = written_;
      }
    }
    write_at(0, lasting_header_, sizeof(Header));
  }

  // Room for a record of up to `bytes`. Null from the first failure on.
  uint8_t* reserve(size_t bytes) {
    if (bytes > room() && !slide(bytes)) [[unlikely]]
      return nullptr;
    return cursor_;
  }

  void commit(uint8_t* end) {
    cursor_ = end;
    __atomic_store_n(&header_->length, length(), __ATOMIC_RELEASE);
  }

  // Drops the last record, which starts at `offset`. False if it can no longer be reached.
  bool rewind(uint64_t offset) {
    if (offset < window_offset_ || error_ != 0) return false;
    commit(window_ + (offset - window_offset_));
    return true;
  }

  // Changes bytes within one record.
  void patch(uint64_t offset, const void* data, size_t bytes) {
    if (uint8_t* mapped = in_window(offset)) [[likely]]
      std::memcpy(mapped, data, bytes);
    else if (is_open() && !write_at(offset, data, bytes))
      fail(errno);
  }

  uint64_t length() const { return window_offset_ + (cursor_ - window_); }
  bool is_open() const { return header_ != nullptr; }
  Header& header() { return *header_; }
  // Also after `close`. Null if the file was never open.
  Header* lasting_header() const { return lasting_header_; }
  int error() const { return error_; }

  // Gives back the space that was claimed ahead.
  void close() {
    flush();
    if (window_ != nullptr) munmap(window_, window_bytes_);
    if (header_ != nullptr) {
      auto used = static_cast<off_t>(header_->length);
      [[maybe_unused]] int result = ftruncate(descriptor_, used);  // The header has the length anyway.
    }
    // A buffered header may still have to be written.
    if (!is_buffered_) ::close(std::exchange(descriptor_, -1));
    cursor_ = limit_ = window_ = nullptr;
    header_ = nullptr;
    window_offset_ = window_bytes_ = 0;
    error_ = EBADF;
  }

 protected:
  uint8_t* cursor() const { return cursor_; }
  size_t room() const { return limit_ - cursor_; }
  // Null if the window has moved on.
  uint8_t* in_window(uint64_t offset) const {
    return is_open() && offset >= window_offset_ ? window_ + (offset - window_offset_) : nullptr;
  }

 private:
  static constexpr size_t max_window_bytes = size_t{256} << 10;

  bool fail(int error) {
    error_ = error;
    limit_ = cursor_;
    if (header_ != nullptr) header_->flags |= file_flag::cut;
    return false;
  }

  int claim(uint64_t offset, size_t bytes) const {
    // Past this limit the kernel would kill the program with SIGXFSZ.
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes > limit.rlim_cur) return EFBIG;
    int error = EINTR;
    while (error == EINTR)
      error = posix_fallocate(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes));
    return error;
  }

  bool write_at(uint64_t offset, const void* data, size_t bytes) const {
    ssize_t count = TEMP_FAILURE_RETRY(pwrite(descriptor_, data, bytes, static_cast<off_t>(offset)));
    if (count >= 0 && count != static_cast<ssize_t>(bytes)) errno = ENOSPC;  // Why a write is short.
    return count == static_cast<ssize_t>(bytes);
  }

  void* map(uint64_t offset, size_t bytes) {
    if (!is_buffered_) {
      void* mapped =
          mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, static_cast<off_t>(offset));
      if (mapped != MAP_FAILED || window_ != nullptr) return mapped;
      is_buffered_ = true;
      owner_ = getpid();
    }
    return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }

  // Windows start at one page and double, so a short trace claims little.
  [[gnu::noinline]] bool slide(size_t bytes) {
    if (error_ == 0) flush();
    if (error_ != 0) return false;
    auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    size_t used = length() % page;
    uint64_t offset = length() - used;
    size_t least = (used + bytes + page - 1) / page * page;
    size_t size = std::max(least, std::min(2 * window_bytes_, max_window_bytes));
    if (int error = claim(offset, size); error != 0) return fail(error);
    void* mapped = map(offset, size);
    if (mapped == MAP_FAILED) return fail(errno);
    // One call costs less than a fault for each page. Old kernels refuse it, and take the faults.
    constexpr int populate_for_writing = 23;  // MADV_POPULATE_WRITE, which old headers lack.
    madvise(mapped, size, populate_for_writing);
    if (is_buffered_) std::copy(cursor_ - used, cursor_, static_cast<uint8_t*>(mapped));
    if (window_ != nullptr) munmap(window_, window_bytes_);
    window_ = static_cast<uint8_t*>(mapped);
    window_bytes_ = size;
    window_offset_ = offset;
    cursor_ = window_ + used;
    limit_ = window_ + size;
    return true;
  }

  uint8_t* cursor_ = nullptr;
  uint8_t* limit_ = nullptr;
  uint8_t* window_ = nullptr;
  Header* header_ = nullptr;
  Header* lasting_header_ = nullptr;
  uint64_t window_offset_ = 0;
  size_t window_bytes_ = 0;
  int descriptor_ = -1;
  int error_ = 0;
  bool is_buffered_ = false;
  pid_t owner_ = 0;  // A forked child has a stale copy of the buffer.
  uint64_t written_ = sizeof(Header);
};

}  // namespace ti::native
