// Text as people save it: UTF-8, or what its BOM says, with any line ends, plain or compressed
// with gzip or zstd. It comes out as UTF-8 with no BOM and with '\n' for line ends.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ti {

inline constexpr char has_zero_byte[] =
    "has a zero byte: the file is damaged, or not text, or UTF-16 without a BOM";

// Throws InputError if the file cannot be read, or holds more than `limit` bytes of text.
std::string read_text_file(const std::string& path, uint64_t limit = uint64_t{256} << 20);

// The same in constant memory: `take` gets the text in pieces, cut anywhere, until it returns false.
void stream_text_file(const std::string& path, uint64_t limit,
                      const std::function<bool(std::string_view)>& take);

}  // namespace ti
