#include "trace/packed/packed_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/file.h"
#include "trace/packed/tables.h"
#include "trace/validate.h"

namespace ti {
namespace {

using namespace packed;

std::string read_bytes(const File& file, uint64_t offset, uint64_t size) {
  std::string bytes(size, '\0');
  if (file.read_at(offset, bytes.data(), size) != size) throw Damaged{"it is cut off"};
  return bytes;
}

[[noreturn]] void refuse(const File& file, const Damaged& damage) {
  throw InputError(file.path(), 0, "the packed trace is damaged: " + damage.cause);
}

// One rank's place in the file, with the next few dozen actions. A million of these take 192 MiB.
struct alignas(64) Stream {
  uint64_t offset = 0;  // Of the first byte that is not in the buffer.
  uint64_t end = 0;
  uint32_t crc = 0;
  uint32_t expected_crc = 0;
  uint16_t cursor = 0;
  uint16_t filled = 0;
  char buffer[164];

  std::string_view unread() const { return {buffer + cursor, static_cast<size_t>(filled - cursor)}; }
};

class PackedReader : public Reader {
 public:
  PackedReader(const File& file, const Header& header, const Tables& tables, Rank first, Rank end)
      : file_(file), tables_(tables), first_(first), streams_(end - first) {
    if (first == end) return;
    Rank earlier = first > 0 ? 1 : 0;
    std::string index = read_bytes(file, header.index_offset + (first - earlier) * index_entry_size,
                                   (end - first + earlier) * index_entry_size);
    Cursor cursor(index);
    uint64_t offset = sizeof(Header);
    if (earlier != 0) {
      offset = cursor.get_fixed<uint64_t>();
      cursor.get_fixed<uint32_t>();
    }
    for (Stream& stream : streams_) {
      stream.offset = offset;
      stream.end = offset = cursor.get_fixed<uint64_t>();
      stream.expected_crc = cursor.get_fixed<uint32_t>();
      if (stream.end < stream.offset || stream.end > header.index_offset)
        throw Damaged{"its index is out of order"};
    }
    total_bytes_ = offset - streams_[0].offset;
  }

  bool next(Rank rank, Action& action) override {
    try {
      Stream& stream = streams_[rank - first_];
      if (stream.unread().size() < longest_short_record && stream.offset != stream.end) refill(stream);
      if (stream.cursor == stream.filled) return false;
      Cursor cursor(stream.unread());
      uint64_t number = cursor.get_unsigned();
      if (number - 1 >= tables_.shapes.size()) return next_inline(rank, stream, cursor, number, action);
      expand(tables_.shapes[number - 1], rank, cursor, action);
      stream.cursor = static_cast<uint16_t>(stream.filled - cursor.left());
      return true;
    } catch (const Damaged& damage) {
      refuse(file_, Damaged{fmt::format("rank {}: {}", rank, damage.cause)});
    }
  }

  void expect_soon(Rank rank) const override { __builtin_prefetch(&streams_[rank - first_]); }
  void expect_next(Rank rank) const override { __builtin_prefetch(streams_[rank - first_].unread().data()); }

  double progress() const override {
    return total_bytes_ == 0 ? 1 : static_cast<double>(bytes_read_) / static_cast<double>(total_bytes_);
  }

 private:
  void read(Stream& stream, char* bytes, size_t size) {
    if (file_.read_at(stream.offset, bytes, size) != size) throw Damaged{"it is cut off"};
    stream.crc = add_to_crc(stream.crc, {bytes, size});
    stream.offset += size;
    bytes_read_ += size;
    if (stream.offset == stream.end && stream.crc != stream.expected_crc)
      throw Damaged{"the checksum is wrong"};
  }

  [[gnu::noinline]] void refill(Stream& stream) {
    size_t kept = stream.unread().size();
    std::memmove(stream.buffer, stream.buffer + stream.cursor, kept);
    size_t size = std::min<uint64_t>(sizeof stream.buffer - kept, stream.end - stream.offset);
    read(stream, stream.buffer + kept, size);
    stream.cursor = 0;
    stream.filled = static_cast<uint16_t>(kept + size);
  }

  [[gnu::noinline]] bool next_inline(Rank rank, Stream& stream, Cursor cursor, uint64_t number,
                                     Action& action) {
    if (number != inline_shape) throw Damaged{"a shape is out of range"};
    uint64_t size = cursor.get_unsigned();
    stream.cursor = static_cast<uint16_t>(stream.filled - cursor.left());
    std::string record(stream.unread().substr(0, size));
    size_t buffered = record.size();
    stream.cursor += static_cast<uint16_t>(buffered);
    if (size - buffered > stream.end - stream.offset) throw Damaged{"an action is cut off"};
    record.resize(size);
    if (size > buffered) read(stream, record.data() + buffered, size - buffered);

    Cursor fields(record);
    inline_shape_ = tables_.decode_shape(fields);
    expand(inline_shape_, rank, fields, action);
    return true;
  }

  void expand(const Shape& shape, Rank rank, Cursor& cursor, Action& action) const {
    action = shape.action;
    auto from_rank = [&](Rank steps) {
      return rank + steps - (rank + steps >= tables_.info.ranks ? tables_.info.ranks : 0);
    };
    if ((shape.form & form::relative_send) != 0) action.send.peer = from_rank(shape.action.send.peer);
    if ((shape.form & form::relative_recv) != 0) action.recv.peer = from_rank(shape.action.recv.peer);
    if ((shape.form & form::any_payload) != 0) read_payload(shape.form, cursor, action);
    if (!shape.always_valid) validate(action, rank);
  }

  static void read_payload(int64_t bits, Cursor& cursor, Action& action) {
    if ((bits & form::whole_amount) != 0) action.amount = static_cast<double>(cursor.get_unsigned());
    if ((bits & form::real_amount) != 0) action.amount = cursor.get_fixed<double>();
    if ((bits & form::work) != 0) action.work = cursor.get_unsigned();
    if ((bits & form::uncounted) != 0) action.uncounted = cursor.get_fixed<double>();
    if ((bits & form::counts) != 0)
      for (int64_t* value : {&action.send.count, &action.recv.count, &action.received})
        *value = cursor.get_signed();
  }

  [[gnu::noinline]] static void validate(const Action& action, Rank rank) {
    if (std::string why = why_invalid(action, rank); !why.empty()) throw Damaged{why};
  }

  const File& file_;
  const Tables& tables_;
  Rank first_;
  std::vector<Stream> streams_;
  Shape inline_shape_;
  uint64_t total_bytes_ = 0;
  uint64_t bytes_read_ = 0;
};

class PackedTrace : public Trace {
 public:
  explicit PackedTrace(const std::string& path) : file_(File::open(path)) {
    try {
      header_ = Cursor(read_bytes(file_, 0, sizeof header_)).get_fixed<Header>();
      if (header_.version != version)
        throw InputError(
            path, 0, fmt::format("packed format version {} needs a later version of ti", header_.version));
      if (header_.file_size != file_.size()) throw Damaged{"it is cut off, or has grown"};
      if (header_.index_offset > header_.tables_offset || header_.tables_offset > header_.file_size)
        throw Damaged{"its header is out of order"};
      std::string bytes = read_bytes(file_, header_.tables_offset, header_.file_size - header_.tables_offset);
      tables_ = std::make_unique<Tables>(Cursor(bytes));
      if (add_to_crc(0, bytes) != header_.tables_crc) throw Damaged{"the checksum is wrong"};
      if (header_.tables_offset - header_.index_offset != tables_->info.ranks * index_entry_size)
        throw Damaged{"its index does not have one entry for each rank"};
    } catch (const Damaged& damage) {
      refuse(file_, damage);
    }
  }

  const TraceInfo& info() const override { return tables_->info; }
  std::string file_of(Rank /*rank*/) const override { return file_.path(); }

  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override {
    if (first == 0 && end > 0)
      for (const auto& [message, entry] : tables_->warnings) warnings.add(message, entry);
    try {
      return std::make_unique<PackedReader>(file_, header_, *tables_, first, end);
    } catch (const Damaged& damage) {
      refuse(file_, damage);
    }
  }

 private:
  File file_;
  Header header_{};
  std::unique_ptr<Tables> tables_;
};

}  // namespace

bool is_packed_trace(const std::string& path) {
  if (file_kind(path) != FileKind::regular) return false;
  std::string start(magic.size(), '\0');
  File::open(path).read_at(0, start.data(), start.size());
  return start == magic;
}

std::unique_ptr<Trace> open_packed_trace(const std::string& path) {
  return std::make_unique<PackedTrace>(path);
}

}  // namespace ti
