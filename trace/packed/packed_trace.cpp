#include "trace/packed/packed_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/file.h"
#include "support/inline.h"
#include "trace/packed/tables.h"
#include "trace/stored.h"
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

struct StoredStream {
  uint64_t end = 0;
  uint32_t crc = 0;
};

// One rank's place in the file, with the next few dozen actions. A million of these take 192 MiB.
struct alignas(64) Stream {
  uint64_t offset = 0;  // Of the first byte that is not in the buffer.
  uint64_t end = 0;
  uint16_t cursor = 0;
  uint16_t filled = 0;

  // In a run: its actions that are left, and places in Tables::body_shapes.
  uint32_t run_left = 0;
  uint32_t body_next = 0;
  uint32_t body = 0;

  // In a repeat, until its last turn begins.
  uint64_t later_turns = 0;
  uint64_t turn_offset = 0;
  uint32_t turn_length = 0;
  uint32_t left_in_turn = 0;

  uint64_t checked = 0;  // The checksum covers the bytes before this offset.
  uint32_t crc = 0;
  char buffer[124];

  std::string_view unread() const { return {buffer + cursor, static_cast<size_t>(filled - cursor)}; }
};
static_assert(sizeof(Stream) == 192);

class PackedReader final : public Reader {
 public:
  PackedReader(const File& file, const std::vector<StoredStream>& index, const Tables& tables, Rank first,
               Rank end)
      : file_(file), index_(index), tables_(tables), first_(first), streams_(end - first) {
    for (Rank rank = first; rank < end; ++rank) {
      Stream& stream = streams_[rank - first];
      uint32_t number = tables.stream_of_rank[rank];
      stream.offset = stream.checked = number == 0 ? sizeof(Header) : index[number - 1].end;
      stream.end = index[number].end;
      total_bytes_ += stream.end - stream.offset;
    }
  }

  bool next(Rank rank, Action& action) override {
    try {
      ++actions_read_;
      Stream& stream = streams_[rank - first_];
      if (stream.later_turns != 0 && stream.left_in_turn-- == 0) begin_turn(stream);
      return next_record(rank, stream, action);
    } catch (const Damaged& damage) {
      refuse(file_, Damaged{fmt::format("rank {}: {}", rank, damage.cause)});
    }
  }

  void skip(Rank rank, uint64_t actions) override {
    Stream& stream = streams_[rank - first_];
    for (Action dropped; actions > 0; --actions) {
      if (stream.later_turns != 0) {
        uint64_t turns = std::min(stream.later_turns, actions / stream.turn_length);
        stream.later_turns -= turns;
        actions_read_ += turns * stream.turn_length;
        if ((actions -= turns * stream.turn_length) == 0) return;
      }
      if (!next(rank, dropped)) return;
    }
  }

  // Of the reader's first rank, which must be unread.
  std::vector<Loop> find_repeats() {
    std::vector<Loop> loops;
    Stream& stream = streams_[0];
    uint64_t position = 0;
    for (Action action; next(first_, action); ++position) {
      if (stream.later_turns == 0) continue;
      loops.push_back({position, stream.turn_length, stream.later_turns + 1});
      skip(first_, loops.back().end() - position - 1);
      position = loops.back().end() - 1;
    }
    return loops;
  }

  void expect_soon(Rank rank) const override { __builtin_prefetch(&streams_[rank - first_]); }
  void expect_next(Rank rank) const override { __builtin_prefetch(streams_[rank - first_].unread().data()); }

  double progress() const override {
    auto share = [](uint64_t part, double whole) {
      return whole == 0 ? 1 : std::min(static_cast<double>(part) / whole, 1.0);
    };
    if (tables_.actions == 0) return share(bytes_read_, static_cast<double>(total_bytes_));
    double ranks_read = static_cast<double>(streams_.size()) / tables_.info.ranks;
    return share(actions_read_, static_cast<double>(tables_.actions) * ranks_read);
  }

 private:
  TI_INLINE bool next_record(Rank rank, Stream& stream, Action& action) {
    if (stream.unread().size() < longest_short_record && stream.offset != stream.end) refill(stream);
    Cursor cursor(stream.unread());
    const Shape* shape = nullptr;
    if (stream.run_left != 0) {
      --stream.run_left;
      shape = tables_.body_shapes[stream.body_next];
      if (++stream.body_next == tables_.body_starts[stream.body + 1])
        stream.body_next = tables_.body_starts[stream.body];
    } else {
      if (stream.cursor == stream.filled) return false;
      uint64_t number = cursor.get_unsigned();
      if (number - 1 >= tables_.shapes.size()) return next_unusual(rank, stream, cursor, number, action);
      shape = &tables_.shapes[number - 1];
    }
    expand(*shape, rank, cursor, action);
    stream.cursor = static_cast<uint16_t>(stream.filled - cursor.left());
    return true;
  }

  [[gnu::noinline]] static void begin_turn(Stream& stream) {
    if (stream.run_left != 0) throw Damaged{"two loops overlap"};
    --stream.later_turns;
    stream.left_in_turn = stream.turn_length - 1;
    uint64_t buffer_offset = stream.offset - stream.filled;
    if (stream.turn_offset >= buffer_offset) {
      stream.cursor = static_cast<uint16_t>(stream.turn_offset - buffer_offset);
    } else {
      stream.offset = stream.turn_offset;
      stream.cursor = stream.filled = 0;
    }
  }

  void read(Stream& stream, char* bytes, size_t size) {
    if (file_.read_at(stream.offset, bytes, size) != size) throw Damaged{"it is cut off"};
    stream.offset += size;
    if (stream.offset <= stream.checked) return;
    size_t fresh = stream.offset - stream.checked;
    stream.crc = add_to_crc(stream.crc, {bytes + size - fresh, fresh});
    stream.checked = stream.offset;
    bytes_read_ += fresh;
    size_t rank = first_ + (&stream - streams_.data());
    if (stream.offset == stream.end && stream.crc != index_[tables_.stream_of_rank[rank]].crc)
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

  void begin_loop(Stream& stream, Cursor cursor) const {
    uint64_t body = cursor.get_unsigned();
    uint64_t turns = cursor.get_unsigned();
    if (body >= tables_.body_starts.size()) throw Damaged{"a loop is out of range"};
    bool is_repeat = body == no_body;
    uint64_t length =
        is_repeat ? cursor.get_unsigned() : tables_.body_starts[body] - tables_.body_starts[body - 1];
    if (turns < 2 || length == 0 || length > UINT32_MAX ||
        turns > (is_repeat ? most_actions_of_loop : UINT32_MAX) / length)
      throw Damaged{"a loop is out of range"};
    stream.cursor = static_cast<uint16_t>(stream.filled - cursor.left());
    if (!is_repeat) {
      stream.body = static_cast<uint32_t>(body - 1);
      stream.body_next = tables_.body_starts[stream.body];
      stream.run_left = static_cast<uint32_t>(length * turns);
      return;
    }
    if (stream.later_turns != 0) throw Damaged{"two loops overlap"};
    stream.later_turns = turns - 1;
    stream.turn_offset = stream.offset - cursor.left();
    stream.turn_length = static_cast<uint32_t>(length);
    stream.left_in_turn = stream.turn_length - 1;
  }

  // The start of a loop, or an action with a shape of its own.
  [[gnu::noinline]] bool next_unusual(Rank rank, Stream& stream, Cursor cursor, uint64_t number,
                                      Action& action) {
    if (number != inline_shape) throw Damaged{"a shape is out of range"};
    uint64_t size = cursor.get_unsigned();
    if (size == loop_mark) {
      begin_loop(stream, cursor);
      if (!next_record(rank, stream, action)) throw Damaged{"a loop is cut off"};
      return true;
    }
    stream.cursor = static_cast<uint16_t>(stream.filled - cursor.left());
    std::string record(stream.unread().substr(0, size));
    size_t buffered = record.size();
    stream.cursor += static_cast<uint16_t>(buffered);
    if (size - buffered > stream.end - stream.offset) throw Damaged{"an action is cut off"};
    record.resize(size);
    if (size > buffered) {
      stream.cursor = stream.filled = 0;
      read(stream, record.data() + buffered, size - buffered);
    }

    Cursor fields(record);
    inline_shape_ = tables_.decode_shape(fields);
    expand(inline_shape_, rank, fields, action);
    return true;
  }

  TI_INLINE void expand(const Shape& shape, Rank rank, Cursor& cursor, Action& action) {
    action = shape.action;
    if ((shape.form & (form::own_comm | form::relative_lists)) != 0)
      place_in_group(shape, rank, action);
    else
      place_peers(shape, rank, tables_.info.ranks, action);
    if ((shape.form & form::any_payload) != 0) read_payload(shape.form, cursor, action);
    if (!shape.always_valid) validate(action, rank);
  }

  static Rank peer_at(Rank steps, Rank position, Rank size) {
    return position + steps - (position + steps >= size ? size : 0);
  }

  static void place_peers(const Shape& shape, Rank position, Rank size, Action& action) {
    if ((shape.form & form::relative_send) != 0) action.send.peer = peer_at(action.send.peer, position, size);
    if ((shape.form & form::relative_recv) != 0) action.recv.peer = peer_at(action.recv.peer, position, size);
  }

  [[gnu::noinline]] void place_in_group(const Shape& shape, Rank rank, Action& action) {
    Rank position = rank;
    Rank size = tables_.info.ranks;
    if ((shape.form & form::own_comm) != 0) {
      Membership member = tables_.membership(shape.family, rank);
      action.comm = member.comm;
      position = member.position;
      size = member.comm->size();
    }
    auto check = [&](Rank steps) {
      if (steps >= size) throw Damaged{"a peer is out of range"};
    };
    if ((shape.form & form::relative_send) != 0) check(action.send.peer);
    if ((shape.form & form::relative_recv) != 0) check(action.recv.peer);
    place_peers(shape, position, size, action);
    if ((shape.form & form::relative_lists) == 0) return;
    action.lists = &(lists_ = *shape.lists);
    for (auto* peers : {&lists_.destinations, &lists_.sources})
      for (Rank& peer : *peers) {
        check(peer);
        if (peer >= 0) peer = peer_at(peer, position, size);
      }
  }

  static void read_payload(int64_t bits, Cursor& cursor, Action& action) {
    if ((bits & form::whole_amount) != 0) stored::amount(action) = static_cast<double>(cursor.get_unsigned());
    if ((bits & form::real_amount) != 0) stored::amount(action) = cursor.get_fixed<double>();
    if ((bits & form::work) != 0) action.work = cursor.get_unsigned();
    if ((bits & form::uncounted) != 0) action.uncounted = cursor.get_fixed<double>();
    if ((bits & form::counts) != 0)
      for (int64_t* value : {&stored::send_count(action), &action.recv.count, &action.received})
        *value = cursor.get_signed();
  }

  [[gnu::noinline]] static void validate(const Action& action, Rank rank) {
    if (std::string why = why_invalid(action, rank); !why.empty()) throw Damaged{why};
  }

  const File& file_;
  const std::vector<StoredStream>& index_;
  const Tables& tables_;
  Rank first_;
  std::vector<Stream> streams_;
  Shape inline_shape_;
  Lists lists_;
  uint64_t actions_read_ = 0;
  uint64_t total_bytes_ = 0;
  uint64_t bytes_read_ = 0;
};

class PackedTrace : public Trace {
 public:
  explicit PackedTrace(const std::string& path) : file_(File::open(path)) {
    try {
      header_ = Cursor(read_bytes(file_, 0, sizeof header_)).get_fixed<Header>();
      if (header_.version == 0 || header_.version > version)
        throw InputError(
            path, 0, fmt::format("packed format version {} needs a later version of ti", header_.version));
      if (header_.file_size != file_.size()) throw Damaged{"it is cut off, or has grown"};
      if (header_.index_offset > header_.tables_offset || header_.tables_offset > header_.file_size)
        throw Damaged{"its header is out of order"};
      std::string bytes = read_bytes(file_, header_.tables_offset, header_.file_size - header_.tables_offset);
      if (add_to_crc(0, bytes) != header_.tables_crc) throw Damaged{"the checksum is wrong"};
      tables_ = std::make_unique<Tables>(Cursor(bytes), header_.version);
      read_index();
    } catch (const Damaged& damage) {
      refuse(file_, damage);
    }
  }

  const TraceInfo& info() const override { return tables_->info; }
  std::string file_of(Rank /*rank*/) const override { return file_.path(); }

  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override {
    if (first == 0 && end > 0)
      for (const auto& [message, entry] : tables_->warnings) warnings.add(message, entry);
    return std::make_unique<PackedReader>(file_, index_, *tables_, first, end);
  }

  std::optional<std::vector<Loop>> loops_of(Rank rank) const override {
    if (header_.version == 1) return std::nullopt;
    return PackedReader(file_, index_, *tables_, rank, rank + 1).find_repeats();
  }

 private:
  void read_index() {
    if (header_.tables_offset - header_.index_offset != tables_->streams * index_entry_size)
      throw Damaged{"its index does not have one entry for each stream"};
    std::string bytes = read_bytes(file_, header_.index_offset, tables_->streams * index_entry_size);
    uint64_t start = sizeof(Header);
    index_.reserve(tables_->streams);
    for (Cursor cursor(bytes); cursor.left() > 0; start = index_.back().end) {
      index_.push_back({cursor.get_fixed<uint64_t>(), cursor.get_fixed<uint32_t>()});
      if (index_.back().end < start || index_.back().end > header_.index_offset)
        throw Damaged{"its index is out of order"};
    }
  }

  File file_;
  Header header_{};
  std::vector<StoredStream> index_;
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
