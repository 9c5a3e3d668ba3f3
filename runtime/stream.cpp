#include "runtime/stream.h"

#include "runtime/folder.h"
#include "runtime/sites.h"

namespace ti::runtime {

const Slot& Stream::define(const Key& key, Shape shape) {
  shape.site = site_number(key);
  int index = next_slot_;
  used_slots_ = std::max(used_slots_, index + 1);
  // Each caller of a wrapper has shapes of its own. But slots cost readers memory, and more of them do not
  // help a program whose sizes keep changing.
  constexpr size_t slots_for_a_site = 4;
  size_t capacity =
      std::min<size_t>(native::slot_count, native::bank_slots + slots_for_a_site * sites_with_callers());
  next_slot_ = static_cast<int>((index + 1) % capacity);
  // Of the two cells, take the second only if the first is in use.
  size_t cell = home_of(key);
  if ((home_of(slots_[cells_[cell]].key) ^ cell) <= 1) cell ^= 1;
  cells_[cell] = index;
  return slots_[index] = {key, define_shape(index, shape), static_cast<Kind>(shape.kind)};
}

void Stream::forget(uint64_t handle) {
  for (Slot& slot : std::span(slots_, used_slots_))
    if (slot.key.scope == handle || slot.key.sendtype == handle || slot.key.recvtype == handle) slot = {};
}

void Stream::withdraw(Written& written) {
  if (written.record.offset != 0 && is_last(written) && rewind(written.record.offset))
    add({written.before});
  else
    set_state(written.record, native::state::withdrawn);
  written = {};
}

Written Stream::note(const Call& call, const Note& note) {
  int parts = (note.request != no_request ? native::part::request : 0) |
              (note.nanoseconds != 0 ? native::part::tally : 0) |
              (note.lists.empty() ? 0 : native::part::peer_lists);
  Key key = key_for(call, Purpose::note, note.comm);
  key.recvcount = note.label;
  key.number = note.flags | parts << 16;
  key.dest = static_cast<int>(note.kind) | static_cast<int>(note.object) << 8;
  const Slot* slot = find(key);
  if (slot == nullptr)
    slot = &define(key, {.kind = stored(note.kind),
                         .parts = parts,
                         .comm = note.comm,
                         .flags = note.flags,
                         .variant = stored(note.object),
                         .label = note.label});
  Written written = append(*slot, note.state, {.request = note.request, .list = note.lists});
  if (note.nanoseconds != 0) set_tally(written.record, note.nanoseconds);
  return written;
}

Written Stream::wait(const Call& call, uint16_t flags, uint8_t state, std::span<const int64_t> requests) {
  Key key = key_for(call, Purpose::wait, flags);
  const Slot* slot = find(key);
  if (slot == nullptr)
    slot = &define(key, {.kind = stored(Kind::wait), .parts = native::part::request_list, .flags = flags});
  return append(*slot, state, {.list = requests});
}

void Stream::poll(const Call& call) {
  thread.polled = true;
  for (Poll& open : std::span(polls_, open_polls_))
    if (open.where == call.key.where && open.call == call.key.call)
      return set_tally(open.record, ++open.count);

  Key key = key_for(call, Purpose::poll);
  const Slot* slot = find(key);
  if (slot == nullptr) slot = &define(key, {.kind = stored(Kind::poll), .parts = native::part::tally});
  if (open_polls_ == max_open_polls) open_polls_ = 0;
  Poll& open = polls_[open_polls_++] = {call.key.where, call.key.call, 1, write(slot->layout, 0, {}).record};
  set_tally(open.record, 1);
}

int64_t Stream::label(std::string_view text) {
  uint64_t hash = mix(0, text);
  if (label_numbers_.find(hash) == 0) label_numbers_.set(hash, define_label(text));
  return label_numbers_.find(hash);
}

void Stream::report_failure() const { folder.warn(error()); }

}  // namespace ti::runtime
