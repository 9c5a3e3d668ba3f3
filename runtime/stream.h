// The rank's actions, on their way to its file.
//
// Programs repeat themselves. The arguments of a call are the key to a small cache, whose slots the file
// mirrors: a call that was seen before is not examined again, and takes two bytes and its compute.
#pragma once

#include "runtime/call.h"

namespace ti::runtime {

using native::CallParts;
using native::Shape;

template <typename Enum>
constexpr int64_t stored(Enum value) {
  return static_cast<int64_t>(value);
}

// Values of Key::purpose.
enum class Purpose : uint8_t { arguments, lists, note, wait, poll, start, stand_in, unused };

struct Slot {
  Key key = {.purpose = static_cast<uint8_t>(Purpose::unused)};
  native::Layout layout;
  Kind kind = Kind::init;
  uint16_t successor = 0;  // The slot of the repeated call that came next, last time.
};

// A call in the stream, with what it takes to withdraw it.
struct Written {
  native::Record record;
  uint64_t end = 0;
  native::Compute before;
};

// An action with no peer and no data.
struct Note {
  Kind kind = Kind::local;
  uint16_t flags = 0;
  Object object = {};
  int32_t request = no_request;
  int64_t comm = 0;
  int64_t label = 0;
  uint64_t nanoseconds = 0;
  uint8_t state = 0;
  std::span<const int64_t> lists;  // As in CallParts.
};

class Stream : public native::Writer {
 public:
  void add(const Gap& gap) {
    pending_.compute.time += gap.compute.time;
    pending_.compute.work += gap.compute.work;
    pending_.compute.uncounted += gap.compute.uncounted;
    pending_.sleep += gap.sleep;
  }

  // A slot stays valid until the next `define`.
  [[gnu::always_inline]] const Slot* find(const Key& key) const {
    size_t home = home_of(key);
    for (size_t cell : {home, home ^ 1})
      if (same(slots_[cells_[cell]].key, key)) return &slots_[cells_[cell]];
    return nullptr;
  }
  // As `find`. A loop makes its calls in the same order each time, so a guess mostly saves the hash.
  template <calls::CallId id>
  [[gnu::always_inline]] const Slot* find_repeated(const Key& key) {
    Slot* slot = &slots_[guess_];
    if (!same<calls::info_of(id).role_set>(slot->key, key)) [[unlikely]] {
      const Slot* found = find(key);
      if (found == nullptr) return nullptr;
      slots_[previous_].successor = guess_ = static_cast<uint16_t>(found - slots_);
      slot = &slots_[guess_];
    }
    previous_ = std::exchange(guess_, slot->successor);
    return slot;
  }
  const Key& last_repeated() const { return slots_[previous_].key; }
  // Adds the site to the shape.
  const Slot& define(const Key& key, Shape shape);
  // MPI may give a freed handle to a new object.
  void forget(uint64_t handle);

  // Writes a call, after the compute and sleep since the last one.
  [[gnu::always_inline]] Written append(const Slot& slot, uint8_t state, const CallParts& parts = {}) {
    open_polls_ = 0;
    return write(slot.layout, state, parts);
  }
  bool is_last(const Written& written) const { return written.end == length(); }
  void withdraw(Written& written);
  // True if nothing waits to be written, or to be added to.
  bool is_settled() const { return (pending_.compute.time | pending_.sleep | open_polls_) == 0; }

  Written note(const Call& call, const Note& note);
  Written wait(const Call& call, uint16_t flags, uint8_t state, std::span<const int64_t> requests);
  // Counts a call that found nothing. A run of them takes one record for each site.
  void poll(const Call& call);

  int64_t label(std::string_view text);
  void set_flag(uint32_t flag, bool on = true) {
    if (is_open()) header().flags = on ? header().flags | flag : header().flags & ~flag;
  }

 private:
  static constexpr int cell_bits = 14;
  static constexpr int max_open_polls = 32;

  struct Poll {
    uint64_t where = 0;
    calls::CallId call = {};
    uint64_t count = 0;
    native::Record record;
  };

  // Field by field: the key has only just been stored that way, and wider loads would stall.
  // Two keys of one call are zero where it has no role, apart from a wait's flags in `sendcount`.
  template <uint64_t roles = UINT64_MAX>
  [[gnu::always_inline]] static bool same(const Key& a, const Key& b) {
    using enum Role;
    constexpr auto lacks = [](auto... any) { return (((roles >> static_cast<int>(any) & 1) == 0) && ...); };
    return a.where == b.where && a.call == b.call && a.purpose == b.purpose &&
           (lacks(dest) || a.dest == b.dest) && (lacks(comm, win, file) || a.scope == b.scope) &&
           (lacks(source) || a.source == b.source) &&
           (lacks(sendcount, count, length, requests) || a.sendcount == b.sendcount) &&
           (lacks(sendtag) || a.sendtag == b.sendtag) &&
           (lacks(recvcount, count) || a.recvcount == b.recvcount) &&
           (lacks(recvtag) || a.recvtag == b.recvtag) &&
           (lacks(sendtype, type) || a.sendtype == b.sendtype) &&
           (lacks(recvtype, type) || a.recvtype == b.recvtype) && a.buffers == b.buffers &&
           (lacks(op) || a.op == b.op) && (lacks(root, number) || a.number == b.number);
  }

  [[gnu::always_inline]] static size_t home_of(const Key& key) {
    uint64_t sizes =
        key.sendcount * 0x2545f491UL + key.recvcount * 0x4f6cdd1dUL + key.sendtype + key.recvtype * 3;
    uint32_t peers = key.dest * 0x01000193U + key.source * 0x27d4eb2fU + key.sendtag * 0x165667b1U +
                     key.recvtag * 0x2c1b3c6dU + key.number * 0x297a2d39U + key.purpose;
    return ((key.where + key.scope * 5 + key.op + sizes + peers) * 0x9e3779b97f4a7c15) >> (64 - cell_bits);
  }

  [[gnu::always_inline]] Written write(native::Layout layout, uint8_t state, const CallParts& parts) {
    if (pending_.sleep != 0) [[unlikely]]
      write_sleep(pending_.sleep);
    Written written{write_call(layout, state, pending_.compute, parts), length(), pending_.compute};
    pending_ = {};
    if (written.record.offset == 0) [[unlikely]]
      report_failure();
    return written;
  }
  void report_failure() const;

  Gap pending_;
  int open_polls_ = 0;
  int next_slot_ = 0;
  int used_slots_ = 0;
  uint16_t previous_ = 0;  // These two are slots.
  uint16_t guess_ = 0;
  uint16_t cells_[1 << cell_bits] = {};  // Slots, by the hash of their key.
  Slot slots_[native::slot_count];
  Poll polls_[max_open_polls];
  HashMap<int64_t> label_numbers_;
};

inline constinit Stream stream;

// For an action that does not follow from the call's arguments, but from `detail`.
inline Key key_for(const Call& call, Purpose purpose, int64_t detail = 0) {
  return {.where = call.key.where,
          .sendcount = detail,
          .call = call.key.call,
          .purpose = static_cast<uint8_t>(purpose)};
}

}  // namespace ti::runtime
