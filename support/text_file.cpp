#include "support/text_file.h"

#include <archive.h>
#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "support/error.h"
#include "support/units.h"

namespace ti {
namespace {

constexpr size_t piece_size = 32 << 10;

// A file's bytes, decompressed. Each library passes on what is not in its format. libarchive could read gzip
// too, but does not test its checksum.
class Bytes {
 public:
  explicit Bytes(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (file_ == nullptr) throw InputError(path, 0, fmt::format("cannot open: {}", std::strerror(errno)));
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    check(archive_read_open(archive_.get(), this, nullptr, gunzip, nullptr));
    archive_entry* entry = nullptr;
    ended_ = check(archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF;
  }

  // Appends a piece. False at the end.
  bool read(std::string& bytes) {
    char piece[piece_size];
    size_t size = ended_ ? 0 : check(archive_read_data(archive_.get(), piece, piece_size));
    bytes.append(piece, size);
    return size != 0;
  }

 private:
  static la_ssize_t gunzip(archive* /*archive*/, void* bytes, const void** piece) {
    auto& self = *static_cast<Bytes*>(bytes);
    *piece = self.gunzipped_;
    return gzread(self.file_.get(), self.gunzipped_, piece_size);
  }

  la_ssize_t check(la_ssize_t result) const {
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) throw InputError(path_, 0, fmt::format("cannot read: {}", std::strerror(errno)));
    if (status != Z_OK || result < 0) throw InputError(path_, 0, "the compressed data is cut off or damaged");
    return result;
  }

  const std::string& path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  bool ended_ = false;
  char gunzipped_[piece_size];
};

// Leaves half a character in `bytes`.
std::string from_utf16(iconv_t converter, std::string& bytes, const std::string& path) {
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno != EINVAL)
    throw InputError(path, 0, "the file starts as UTF-16 text, but is not");
  bytes.erase(0, bytes.size() - in_left);
  text.resize(text.size() - out_left);
  return text;
}

void unify_line_ends(std::string& text, bool& after_return) {
  if (!after_return && text.find('\r') == std::string::npos) return;
  size_t kept = 0;
  for (char c : text)
    if (!std::exchange(after_return, c == '\r') || c != '\n') text[kept++] = c == '\r' ? '\n' : c;
  text.resize(kept);
}

}  // namespace

void stream_text_file(const std::string& path, uint64_t limit,
                      const std::function<bool(std::string_view)>& take) {
  Bytes file(path);
  std::string bytes;
  bool more = file.read(bytes);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  std::unique_ptr<void, int (*)(iconv_t)> utf16(nullptr, iconv_close);
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(converter) == -1) throw InputError(path, 0, "iconv cannot read UTF-16");
    utf16.reset(converter);
  }
  bool after_return = false;
  for (uint64_t total = 0; more; more = file.read(bytes)) {
    std::string text = utf16 != nullptr ? from_utf16(utf16.get(), bytes, path) : std::exchange(bytes, {});
    unify_line_ends(text, after_return);
    if ((total += text.size()) > limit)
      throw InputError(path, 0, "the text is above the limit of " + format_bytes(static_cast<double>(limit)));
    if (!take(text)) return;
  }
  if (!bytes.empty()) throw InputError(path, 0, "the UTF-16 text is cut off");
}

std::string read_text_file(const std::string& path, uint64_t limit) {
  std::string text;
  stream_text_file(path, limit, [&](std::string_view piece) {
    if (piece.find('\0') != piece.npos) throw InputError(path, 0, fmt::format("it {}", has_zero_byte));
    text += piece;
    return true;
  });
  return text;
}

}  // namespace ti
