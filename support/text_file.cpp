#include "support/text_file.h"

#include <fmt/core.h>
#include <iconv.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "support/error.h"
#include "support/file.h"
#include "support/units.h"

namespace ti {
namespace {

using Take = std::function<bool(std::string_view)>;

constexpr size_t piece_size = 32 << 10;
constexpr std::string_view utf8_bom = "\xef\xbb\xbf";

bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

// pzstd starts with a skippable frame.
bool is_zstd(std::string_view head) {
  return head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18");
}

// The name that iconv knows, or null. With no BOM, ASCII shows as every other byte being zero.
const char* utf16_encoding(std::string_view head) {
  bool zeros[4] = {};
  for (size_t i = 0; i < 4 && head.size() >= 4; ++i) zeros[i] = head[i] == '\0';
  if (head.starts_with("\xff\xfe") || (!zeros[0] && zeros[1] && !zeros[2] && zeros[3])) return "UTF-16LE";
  if (head.starts_with("\xfe\xff") || (zeros[0] && !zeros[1] && zeros[2] && !zeros[3])) return "UTF-16BE";
  return nullptr;
}

// A file's bytes, a piece at a time.
class Pieces {
 public:
  explicit Pieces(const std::string& path) : file_(File::open(path)) { advance(); }
  const std::string& path() const { return file_.path(); }
  // Empty at the end.
  std::string_view current() const { return {buffer_, size_}; }
  void advance() { size_ = file_.read(buffer_, piece_size); }

 private:
  File file_;
  size_t size_ = 0;
  char buffer_[piece_size];
};

struct Progress {
  size_t read = 0;
  size_t written = 0;
  bool at_frame_end = false;
};

// `step(input, output)` is one call of a decompressor. False if `take` had enough.
template <class Step>
bool decompress(Pieces& pieces, const Take& take, Step step) {
  char output[piece_size];
  Progress progress;
  for (; !pieces.current().empty(); pieces.advance()) {
    std::string_view input = pieces.current();
    while (!input.empty() || (progress.written == piece_size && !progress.at_frame_end)) {
      progress = step(input, output);
      input.remove_prefix(progress.read);
      if (!take({output, progress.written})) return false;
    }
  }
  if (!progress.at_frame_end) throw InputError(pieces.path(), 0, "the compressed data is cut off");
  return true;
}

bool gunzip(Pieces& pieces, const Take& take) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  return decompress(pieces, take, [&](std::string_view input, char* output) {
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = input.size();
    stream.next_out = reinterpret_cast<Bytef*>(output);
    stream.avail_out = piece_size;
    int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw InputError(pieces.path(), 0, fmt::format("the gzip data is damaged: {}", zError(status)));
    if (status == Z_STREAM_END) inflateReset(&stream);
    return Progress{input.size() - stream.avail_in, piece_size - stream.avail_out, status == Z_STREAM_END};
  });
}

bool unzstd(Pieces& pieces, const Take& take) {
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (context == nullptr) throw std::bad_alloc();
  return decompress(pieces, take, [&](std::string_view input, char* output) {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output, piece_size, 0};
    size_t status = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(status) != 0)
      throw InputError(pieces.path(), 0,
                       fmt::format("cannot read the zstd data: {}", ZSTD_getErrorName(status)));
    return Progress{in.pos, out.pos, status == 0};
  });
}

bool pass_on(Pieces& pieces, const Take& take) {
  for (; !pieces.current().empty(); pieces.advance())
    if (!take(pieces.current())) return false;
  return true;
}

// From bytes to UTF-8 with plain line ends.
class Decoder {
 public:
  Decoder(const std::string& path, uint64_t limit, const Take& take)
      : path_(path), limit_(limit), take_(take) {}

  bool feed(std::string_view bytes) {
    pending_ += bytes;
    return pending_.size() < piece_size || flush();
  }

  void finish() {
    if (flush() && !pending_.empty()) throw InputError(path_, 0, "the UTF-16 text is cut off");
  }

 private:
  bool flush() {
    bool first = !std::exchange(started_, true);
    if (const char* encoding = first ? utf16_encoding(pending_) : nullptr) {
      iconv_t converter = iconv_open("UTF-8", encoding);
      if (reinterpret_cast<intptr_t>(converter) == -1) throw InputError(path_, 0, "iconv cannot read UTF-16");
      converter_.reset(converter);
    }
    std::string text = converter_ != nullptr ? convert() : std::exchange(pending_, {});
    if (first && text.starts_with(utf8_bom)) text.erase(0, utf8_bom.size());
    unify_line_ends(text);
    if ((total_ += text.size()) > limit_)
      throw InputError(path_, 0,
                       "the text is above the limit of " + format_bytes(static_cast<double>(limit_)));
    return take_(text);
  }

  // Leaves half a character pending.
  std::string convert() {
    std::string text(pending_.size() * 2, '\0');
    char* in = pending_.data();
    char* out = text.data();
    size_t in_left = pending_.size();
    size_t out_left = text.size();
    if (iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) && errno != EINVAL)
      throw InputError(path_, 0, "the file starts as UTF-16 text, but is not");
    pending_.erase(0, pending_.size() - in_left);
    text.resize(text.size() - out_left);
    return text;
  }

  void unify_line_ends(std::string& text) {
    if (!after_return_ && text.find('\r') == std::string::npos) return;
    size_t kept = 0;
    for (char c : text)
      if (!std::exchange(after_return_, c == '\r') || c != '\n') text[kept++] = c == '\r' ? '\n' : c;
    text.resize(kept);
  }

  const std::string& path_;
  uint64_t limit_;
  const Take& take_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string pending_;
  uint64_t total_ = 0;
  bool started_ = false;
  bool after_return_ = false;
};

}  // namespace

void stream_text_file(const std::string& path, uint64_t limit, const Take& take) {
  Pieces pieces(path);
  Decoder decoder(path, limit, take);
  auto unpack = is_gzip(pieces.current()) ? gunzip : is_zstd(pieces.current()) ? unzstd : pass_on;
  if (unpack(pieces, [&](std::string_view bytes) { return decoder.feed(bytes); })) decoder.finish();
}

std::string read_text_file(const std::string& path, uint64_t limit) {
  std::string text;
  stream_text_file(path, limit, [&](std::string_view piece) {
    text += piece;
    return true;
  });
  return text;
}

bool needs_decoding(std::string_view head) {
  size_t first_return = head.find('\r');
  bool bare_returns =
      first_return != head.npos && first_return + 1 < head.size() && head[first_return + 1] != '\n';
  return is_gzip(head) || is_zstd(head) || utf16_encoding(head) != nullptr || head.starts_with(utf8_bom) ||
         bare_returns;
}

}  // namespace ti
