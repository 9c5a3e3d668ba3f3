// The numbers and strings of a packed trace.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace ti::packed {

inline void put_unsigned(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

inline void put_signed(std::string& out, int64_t value) {
  put_unsigned(out, (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}

inline void put_text(std::string& out, std::string_view text) {
  put_unsigned(out, text.size());
  out += text;
}

template <class Value>
void put_fixed(std::string& out, Value value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline uint32_t add_to_crc(uint32_t crc, std::string_view bytes) {
  return static_cast<uint32_t>(crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

// Thrown without the file's name, which the trace adds.
struct Damaged {
  std::string cause;
};

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  size_t left() const { return end_ - next_; }

  uint64_t get_unsigned() {
    uint64_t value = 0;
    for (int shift = 0; next_ != end_ && shift < 64; shift += 7) {
      auto byte = static_cast<unsigned char>(*next_++);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    fail("a number is cut off");
  }

  int64_t get_signed() {
    uint64_t value = get_unsigned();
    return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1)));
  }

  // Of items that take a byte or more each.
  size_t get_length() {
    uint64_t length = get_unsigned();
    if (length > left()) fail("a list is cut off");
    return length;
  }

  std::string get_text() {
    size_t length = get_length();
    next_ += length;
    return {next_ - length, length};
  }

  template <class Value>
  Value get_fixed() {
    if (left() < sizeof(Value)) fail("a number is cut off");
    Value value;
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
    return value;
  }

 private:
  [[noreturn, gnu::noinline]] static void fail(const char* cause) { throw Damaged{cause}; }

  const char* next_;
  const char* end_;
};

}  // namespace ti::packed
