// Encodes the records of one rank. Needs only libc. Once the file cannot grow, every function does nothing.
#pragma once

#include <span>
#include <string_view>

#include "trace/native/mapped_log.h"

namespace ti::native {

// The texts are labels.
struct SiteDefinition {
  int64_t call = 0;  // None for a caller.
  int64_t file = 0;  // A source file, or else the program or library that holds `address`.
  int64_t function = 0;
  uint64_t line = 0;
  uint64_t address = 0;              // A return address, as in the file's own headers.
  uint64_t stamp = 0;                // Tells whether that file has changed since.
  std::span<const int64_t> callers;  // Sites, from the innermost out.
};

struct TypeRun {
  int64_t code = 0;
  int64_t count = 0;
};

// What the writer must know of the shape in a slot.
struct alignas(8) Layout {
  uint8_t code = 0;
  uint8_t bank = 0;  // As it stands in the state's byte.
  uint8_t parts = 0;
  uint8_t received_bytes = 0;
  uint8_t fixed_bytes = 0;  // Of the fields that are filled in later.
};

// A call in the file. Offset 0 means that it was not written.
struct Record {
  uint64_t offset = 0;
  Layout layout;
  uint8_t state = 0;
};

// The parts of one call; its layout says which of them count.
struct CallParts {
  int32_t request = 0;
  int32_t second_request = 0;
  std::span<const int64_t> list;  // The requests; or four lists, each after its length.
};

struct Arrival {
  uint64_t bytes = 0;
  int32_t peer = 0;
  int32_t tag = 0;
};

class Writer : public MappedLog {
 public:
  // Each of these four returns the number of what it defines.
  int64_t define_site(const SiteDefinition& site) {
    if (Encoder out = begin(Code::site, 7 + site.callers.size())) {
      for (int64_t label : {site.call, site.file, site.function}) out.number(label);
      for (uint64_t number : {site.line, site.address, site.stamp, uint64_t{site.callers.size()}})
        out.number(number);
      for (int64_t caller : site.callers) out.number(caller);
      commit(out.at);
    }
    return ++sites_;
  }

  int64_t define_label(std::string_view label) {
    if (Encoder out = begin(Code::label, 1, label.size())) {
      out.text(label);
      commit(out.at);
    }
    return ++labels_;
  }

  int64_t define_datatype(int64_t code, int64_t size, std::span<const TypeRun> signature) {
    if (Encoder out = begin(Code::datatype, 3 + 2 * signature.size())) {
      out.number(zigzag(code));
      out.number(size);
      out.number(signature.size());
      for (const TypeRun& run : signature) {
        out.number(run.code);
        out.number(run.count);
      }
      commit(out.at);
    }
    return ++datatypes_;
  }

  // The members go as arithmetic progressions, since most groups are one.
  int64_t define_communicator(uint64_t id, std::span<const int32_t> members, int32_t first_group_size) {
    size_t progressions = 0;
    for (size_t i = 0; i < members.size(); i += progression_length(members.subspan(i))) ++progressions;
    if (Encoder out = begin(Code::communicator, 3 + 3 * progressions)) {
      for (uint64_t number : {id, uint64_t{members.size()}, static_cast<uint64_t>(first_group_size)})
        out.number(number);
      while (!members.empty()) {
        size_t count = progression_length(members);
        out.number(count);
        out.number(members[0]);
        out.number(zigzag(count > 1 ? members[1] - members[0] : 0));
        members = members.subspan(count);
      }
      commit(out.at);
    }
    return ++communicators_;
  }

  Layout define_shape(int slot, const Shape& shape) {
    if (Encoder out = begin(Code::shape, 2 + shape_field_count)) {
      auto fields = std::bit_cast<ShapeFields>(shape);
      uint64_t present = 0;
      for (int i = 0; i < shape_field_count; ++i)
        present |= uint64_t{fields.values[i] != default_fields.values[i]} << i;
      out.number(slot);
      out.number(present);
      for (; present != 0; present &= present - 1)
        out.number(zigzag(fields.values[std::countr_zero(present)]));
      commit(out.at);
    }
    int64_t fixed = shape.received_bytes + ((shape.parts & part::match) != 0 ? match_bytes : 0) +
                    ((shape.parts & part::tally) != 0 ? tally_bytes : 0);
    return {static_cast<uint8_t>(first_slot + slot % bank_slots),
            static_cast<uint8_t>(slot / bank_slots << bank_shift), static_cast<uint8_t>(shape.parts),
            static_cast<uint8_t>(shape.received_bytes), static_cast<uint8_t>(fixed)};
  }

  // From now on, the compute before calls at `site` does most of its work at the site `spot`.
  void write_hot_spot(int64_t site, int64_t spot) {
    if (Encoder out = begin(Code::hot_spot, 2)) {
      out.number(site);
      out.number(spot);
      commit(out.at);
    }
  }

  void write_sleep(uint64_t nanoseconds) {
    if (Encoder out = begin(Code::sleep, 1)) {
      out.number(nanoseconds);
      commit(out.at);
    }
  }

  [[gnu::always_inline]] Record write_call(Layout layout, uint8_t state, const Compute& before,
                                           const CallParts& parts) {
    Encoder out = begin(static_cast<Code>(layout.code), 6 + parts.list.size(), 1 + max_fixed_bytes);
    if (!out) return {};
    Record record{length(), layout, state};
    *out.at++ = state | layout.bank;
    std::memset(out.at, 0, max_fixed_bytes);
    out.at += layout.fixed_bytes;
    out.compute(before);
    if ((layout.parts & part::request) != 0) out.number(parts.request);
    if ((layout.parts & part::second_request) != 0) out.number(parts.second_request);
    if ((layout.parts & part::request_list) != 0) out.number(parts.list.size());
    for (int64_t value : parts.list) out.number(zigzag(value));
    commit(out.at);
    return record;
  }

  // As write_call, for an unfinished call with no lists. Returns its first byte.
  bool has_room_for_plain_call() const { return room() >= 2 + max_fixed_bytes + 4 * max_number_bytes; }
  template <bool has_request>
  [[gnu::always_inline]] uint8_t* write_plain_call(Layout layout, const Compute& before, int32_t request) {
    uint8_t* record = cursor();
    record[0] = layout.code;
    put_state(record, layout, state::unfinished);
    std::memset(record + 2, 0, max_fixed_bytes);
    Encoder out{record + 2 + layout.fixed_bytes};
    out.compute(before);
    if (has_request) out.number(request);
    commit(out.at);
    return record;
  }

  void set_state(Record& record, uint8_t state) {
    record.state = state;
    state |= record.layout.bank;
    if (record.offset != 0) patch(record.offset + 1, &state, 1);
  }
  static void put_state(uint8_t* record, Layout layout, uint8_t state) { record[1] = state | layout.bank; }

  void set_received(const Record& record, const Arrival& arrival) {
    if (record.offset == 0) return;
    if (uint8_t* mapped = in_window(record.offset)) return put_received(mapped, record.layout, arrival);
    uint8_t copy[2 + max_fixed_bytes];
    put_received(copy, record.layout, arrival);
    patch(record.offset + 2, copy + 2, record.layout.fixed_bytes);
  }

  // Each field holds its value plus one, so that zero means unknown.
  [[gnu::always_inline]] static void put_received(uint8_t* record, Layout layout, const Arrival& arrival) {
    uint8_t* at = record + 2;
    uint64_t stored = arrival.bytes + 1;
    if (layout.fixed_bytes == 1 && stored <= UINT8_MAX) {  // A small message, where the time shows most.
      *at = static_cast<uint8_t>(stored);
      return;
    }
    if (stored >> (8 * layout.received_bytes) != 0) stored = 0;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int i = 0; i < layout.received_bytes; ++i, stored >>= 8) *at++ = static_cast<uint8_t>(stored);
    if ((layout.parts & part::match) == 0) return;
    uint32_t match[] = {static_cast<uint32_t>(arrival.peer) + 1, static_cast<uint32_t>(arrival.tag) + 1};
    std::memcpy(at, match, match_bytes);
  }

  void set_tally(const Record& record, uint64_t tally) {
    if (record.offset != 0)
      patch(record.offset + 2 + record.layout.fixed_bytes - tally_bytes, &tally, tally_bytes);
  }

 private:
  static constexpr size_t max_fixed_bytes = 16;  // No shape has both a match and a tally.

  struct Encoder {
    uint8_t* at = nullptr;

    explicit operator bool() const { return at != nullptr; }
    void number(uint64_t value) {
      for (; value >= 0x80; value >>= 7) *at++ = static_cast<uint8_t>(value | 0x80);
      *at++ = static_cast<uint8_t>(value);
    }
    [[gnu::always_inline]] void compute(const Compute& before) {
      bool counted = (before.work | before.uncounted) != 0;
      number(before.time << 1 | uint64_t{counted});
      if (!counted) return;
      number(before.work << 1 | uint64_t{before.uncounted != 0});
      if (before.uncounted != 0) number(before.uncounted);
    }
    void text(std::string_view text) {
      number(text.size());
      at = std::copy(text.begin(), text.end(), at);
    }
  };

  Encoder begin(Code code, size_t numbers, size_t bytes = 0) {
    Encoder out{reserve(1 + numbers * max_number_bytes + bytes)};
    if (out) *out.at++ = static_cast<uint8_t>(code);
    return out;
  }

  static size_t progression_length(std::span<const int32_t> values) {
    size_t count = std::min<size_t>(2, values.size());
    while (count < values.size() && values[count] - values[count - 1] == values[1] - values[0]) ++count;
    return count;
  }

  int64_t sites_ = 0;
  int64_t labels_ = 0;
  int64_t datatypes_ = 0;
  int64_t communicators_ = 0;
};

}  // namespace ti::native
