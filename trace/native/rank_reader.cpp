#include "trace/native/rank_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/error.h"
#include "support/inline.h"
#include "trace/loops.h"
#include "trace/stored.h"
#include "trace/validate.h"

namespace ti::native {
namespace {

constexpr double seconds_per_nanosecond = 1e-9;

constexpr size_t known_calls = 1024;
constexpr size_t longest_known_parts = 1024;
constexpr size_t most_compute_bytes = 3 * max_number_bytes;
static_assert(most_compute_bytes < FileWindow::padding);

// These two read on in a window, whose padding ends any number. `at` becomes null if one is too long.
TI_INLINE uint64_t decode_number(const char*& at) {
  uint64_t value = 0;
  for (int shift = 0; at != nullptr && shift < 64; shift += 7) {
    auto byte = static_cast<uint8_t>(*at++);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  at = nullptr;
  return 0;
}

// Returns the first number, which is 0 if there is no compute, and odd if its work was counted.
TI_INLINE uint64_t decode_compute(const char*& at, Gist::Compute& compute) {
  uint16_t pair = 0;
  std::memcpy(&pair, at, sizeof pair);
  // Times take one byte or two by chance, so a branch on that would often be mispredicted.
  uint64_t goes_on = pair >> 7 & 1;
  uint64_t time = (pair & 0x7fU) | ((pair & 0x7f00U) >> 1 & (0 - goes_on));
  if ((pair & 0x8080) == 0x8080)
    time = decode_number(at);
  else
    at += 1 + goes_on;
  uint64_t work = (time & 1) != 0 ? decode_number(at) : 0;
  compute.amount = static_cast<double>(time >> 1);
  compute.work = work >> 1;
  compute.uncounted = (work & 1) != 0 ? static_cast<double>(decode_number(at)) : 0;
  return time;
}

// They are too short for memcmp.
TI_INLINE bool pass_bytes(const char*& at, const char* end, const std::string& bytes) {
  if (end - at < std::ssize(bytes)) return false;
  for (char byte : bytes)
    if (*at++ != byte) return false;
  return true;
}

// MPI libraries and their transports draw the line between eager and rendezvous in this range.
constexpr int64_t always_eager_bytes = 1024;
constexpr int64_t never_eager_bytes = 256 << 10;

bool carries_no_call(Kind kind) {
  return kind == Kind::compute || kind == Kind::sleep || kind > Kind::failed;
}

// MPI's C++ bindings are mostly inline functions.
bool is_in_mpi_header(const Frame& frame) {
  return frame.function.starts_with("MPI::") || frame.function.starts_with("PMPI::") ||
         frame.file.ends_with("/mpicxx.h") || frame.file.find("/ompi/mpi/cxx/") != std::string::npos;
}

// Leaves out MPI's own lines, and those that recursion repeats.
void keep_own_frames(Site& site) {
  std::vector<Frame> all = std::exchange(site.callers, {});
  all.insert(all.begin(), {site.file, site.line, site.function});
  for (Frame& frame : all)
    if (!is_in_mpi_header(frame) && std::ranges::count(site.callers, frame) == 0)
      site.callers.push_back(std::move(frame));
  if (site.callers.empty()) return;
  Frame& first = site.callers[0];
  std::tie(site.file, site.line, site.function) = std::tie(first.file, first.line, first.function);
  site.callers.erase(site.callers.begin());
}

// The two halves of a sendrecv that returns at once.
Action split_off_send(Action& action, int32_t request) {
  Action send = action;
  send.kind = Kind::send;
  send.flags =
      (action.flags & (flag::nonblocking | flag::unfinished | flag::timing_dependent)) | flag::continued;
  send.request = request;
  send.recv = {};
  send.received = unknown_size;
  action.kind = Kind::recv;
  action.send = {};
  return send;
}

}  // namespace

RankReader::RankReader(Shared& shared, std::string path, const RankFile& file, size_t buffer_bytes)
    : shared_(shared),
      window_(std::move(path), header_bytes(file.version), file.length, buffer_bytes),
      rank_(file.rank),
      version_(file.version),
      threaded_((file.flags & file_flag::threaded) != 0),
      has_other_threads_(version_ == 1 ? threaded_ : (file.flags & file_flag::other_threads) != 0),
      ending_(file.ending) {}

void RankReader::fail(const std::string& cause) const {
  throw InputError(window_.path(), 0,
                   fmt::format("the record at byte {} is damaged: {}", record_offset_, cause));
}

// The window's padding lets the caller load a whole word.
TI_INLINE const uint8_t* RankReader::take(size_t bytes) {
  if (window_.unread().size() < bytes && !window_.ensure(bytes)) fail("it is cut off");
  const auto* data = reinterpret_cast<const uint8_t*>(window_.unread().data());
  window_.consume(bytes);
  return data;
}

TI_INLINE uint64_t RankReader::fixed(size_t bytes) {
  if (bytes == 0) return 0;
  uint64_t word = 0;
  std::memcpy(&word, take(bytes), sizeof word);
  return word & (UINT64_MAX >> (64 - 8 * bytes));
}

template <class Decode>
TI_INLINE auto RankReader::decode(size_t most_bytes, Decode from) {
  window_.ensure(most_bytes);
  std::string_view unread = window_.unread();
  const char* at = unread.data();
  auto value = from(at);
  if (at == nullptr) fail("a number is too long");
  if (at > unread.data() + unread.size()) fail("it is cut off");
  window_.consume(at - unread.data());
  return value;
}

inline uint64_t RankReader::number() { return decode(max_number_bytes, decode_number); }

uint64_t RankReader::number_up_to(uint64_t most, const char* what) {
  uint64_t value = number();
  if (value > most) fail(fmt::format("{} is out of range", what));
  return value;
}

template <typename Integer>
Integer RankReader::narrow(int64_t value) const {
  if (!std::in_range<Integer>(value)) fail("a number is out of range");
  return static_cast<Integer>(value);
}

// Of something that takes at least a byte for each element.
uint64_t RankReader::length() { return number_up_to(window_.end_offset() - window_.offset(), "a length"); }

std::string RankReader::text() {
  uint64_t size = length();
  return {reinterpret_cast<const char*>(take(size)), size};
}

template <typename Integer>
void RankReader::read_list(std::vector<Integer>& list, uint64_t size) {
  list.clear();
  for (uint64_t i = 0; i < size; ++i) list.push_back(narrow<Integer>(unzigzag(number())));
}

template <typename Definition>
const Definition* RankReader::defined(const std::vector<const Definition*>& table, int64_t number) const {
  if (static_cast<uint64_t>(number) >= table.size()) fail("it uses something that is not defined");
  return table[number];
}

std::string RankReader::site_text() {
  if (version_ < 3) return text();
  const std::string* label = defined(labels_, static_cast<int64_t>(number()));
  return label != nullptr ? *label : "";
}

void RankReader::read_site() {
  Site site;
  site.call = site_text();
  site.file = site_text();
  site.function = site_text();
  site.line = number_up_to(UINT32_MAX, "a line");
  uint64_t address = number();
  uint64_t stamp = number();
  if (address != 0) shared_.symbols.locate({site.file, stamp, address}, site);
  for (uint64_t left = version_ < 3 ? 0 : number_up_to(most_callers, "a number of callers"); left > 0;
       --left) {
    const Site* caller = defined(sites_, static_cast<int64_t>(number()));
    if (caller == nullptr || site.callers.size() >= most_callers) continue;
    site.callers.push_back({caller->file, caller->line, caller->function});
    site.callers.insert(site.callers.end(), caller->callers.begin(), caller->callers.end());
    if (site.callers.size() > most_callers) site.callers.resize(most_callers);
  }
  if (!site.call.empty()) keep_own_frames(site);
  sites_.push_back(shared_.definitions.intern(site));
  hot_spots_.push_back(nullptr);
}

void RankReader::read_hot_spot() {
  uint64_t site = number_up_to(sites_.size() - 1, "a site");
  hot_spots_[site] = defined(sites_, static_cast<int64_t>(number()));
}

void RankReader::read_datatype() {
  Datatype type;
  type.code = narrow<int32_t>(unzigzag(number()));
  if (type.code != derived_code && simgrid_datatype(type.code) == nullptr) fail("its datatype is unknown");
  type.size = static_cast<int64_t>(number_up_to(max_message_bytes, "a datatype's size"));
  for (uint64_t runs = length(); runs > 0; --runs) {
    auto code = static_cast<int32_t>(number_up_to(INT32_MAX, "a datatype"));
    auto count = static_cast<int64_t>(number_up_to(max_message_bytes, "a datatype's length"));
    if (simgrid_datatype(code) == nullptr || count == 0) fail("its datatype is unknown");
    type.signature.push_back({code, count});
  }
  datatypes_.push_back(shared_.definitions.intern(type));
}

void RankReader::read_communicator() {
  uint64_t id = number();
  auto size = static_cast<Rank>(number_up_to(shared_.ranks, "a communicator's size"));
  auto first_group_size = static_cast<Rank>(number_up_to(size, "a group's size"));
  if (first_group_size == 0) fail("a group is empty");
  const Communicator* known = shared_.definitions.find_communicator(id);
  if (known != nullptr && (known->size() != size || known->first_group_size() != first_group_size))
    fail("another rank gives this communicator other members");

  // Every member defines it, so only the first pays for the list.
  std::vector<Rank> members;
  for (int64_t position = 0; position < size;) {
    auto count = static_cast<int64_t>(number_up_to(size - position, "a run of members"));
    auto first = static_cast<int64_t>(number_up_to(shared_.ranks - 1, "a member"));
    int64_t step = narrow<Rank>(unzigzag(number()));
    int64_t last = first + (count - 1) * step;
    if (count == 0 || last < 0 || last >= shared_.ranks) fail("a member is out of range");
    for (int64_t i = 0; known == nullptr && i < count; ++i)
      members.push_back(static_cast<Rank>(first + i * step));
    position += count;
  }
  if (known == nullptr) {
    Communicator comm(id, members, first_group_size);
    for (Rank position = 0; position < size; ++position)
      if (comm.position_of(members[position]) != position) fail("a communicator lists a rank twice");
    known = shared_.definitions.intern(std::move(comm));
  }
  communicators_.push_back(known);
}

Side RankReader::side_of(const Shape::Side& side) const {
  if (side.count < 0) fail("a count is negative");
  return {narrow<Rank>(side.peer), narrow<int32_t>(side.tag), side.count, defined(datatypes_, side.type)};
}

Action RankReader::action_of(const Shape& shape) const {
  Action action;
  action.kind = static_cast<Kind>(narrow<uint8_t>(shape.kind));
  if (carries_no_call(action.kind)) fail("its kind is unknown; a later version of ti may know it");
  auto variant = narrow<uint8_t>(shape.variant);
  switch (action.kind) {
    case Kind::send: action.mode = static_cast<SendMode>(variant); break;
    case Kind::collective: action.collective = static_cast<Collective>(variant); break;
    case Kind::rma: action.rma = static_cast<Rma>(variant); break;
    case Kind::epoch: action.epoch = static_cast<Epoch>(variant); break;
    case Kind::create:
    case Kind::destroy: action.object = static_cast<Object>(variant); break;
    default: break;
  }
  action.reduction = static_cast<Reduction>(narrow<uint8_t>(shape.reduction));
  action.flags = narrow<uint16_t>(shape.flags);
  stored::root(action) = narrow<int32_t>(shape.root);
  action.send = side_of(shape.send);
  action.recv = side_of(shape.recv);
  action.comm = defined(communicators_, shape.comm);
  action.site = defined(sites_, shape.site);
  action.label = defined(labels_, shape.label);
  if (version_ == 1 && action.kind == Kind::collective && action.comm != nullptr && action.site != nullptr &&
      action.site->call.starts_with("MPI_Start"))
    action.comm = guess_persistent_pairing(action);
  return action;
}

// Version 1 lacks which init call a persistent collective came from. Those that look alike are taken to pair.
const Communicator* RankReader::guess_persistent_pairing(const Action& action) const {
  const Communicator& parent = *action.comm;
  bool has_one_size = action.collective <= Collective::exscan;
  uint64_t id = parent.id();
  for (int64_t trait : {static_cast<int64_t>(action.collective), parent.is_inter() ? 0 : int64_t{action.root},
                        parent.is_inter() || !has_one_size ? 0 : action.send.count})
    id = (std::rotl(id, 29) + trait + 1) * 0x9e3779b97f4a7c15;
  if (const Communicator* known = shared_.definitions.find_communicator(id)) return known;
  std::vector<Rank> members(parent.size());
  for (Rank position = 0; position < parent.size(); ++position) members[position] = parent.member(position);
  return shared_.definitions.intern(Communicator(id, std::move(members), parent.first_group_size()));
}

void RankReader::read_shape() {
  int slot = version_ < 3 ? *take(1) - first_slot : static_cast<int>(number_up_to(slot_count - 1, "a slot"));
  if (slot < 0) fail("a slot is out of range");
  ShapeFields fields = default_fields;
  for (uint64_t present = number_up_to((1 << shape_field_count) - 1, "a shape's set of fields"); present != 0;
       present &= present - 1)
    fields.values[std::countr_zero(present)] = unzigzag(number());
  auto shape = std::bit_cast<Shape>(fields);
  if (shape.received_bytes < 0 || shape.received_bytes > 7) fail("a width is out of range");
  if ((shape.flags & flag::nonblocking) != 0 && (shape.parts & part::request) == 0)
    fail("it lacks its request");
  if (static_cast<size_t>(slot) >= slots_.size()) slots_.resize(slot + 1);
  slots_[slot] = {action_of(shape),
                  record_offset_,
                  static_cast<uint32_t>(shape.site),
                  narrow<uint8_t>(shape.parts),
                  static_cast<uint8_t>(shape.received_bytes),
                  true};
}

inline void RankReader::read_head(uint8_t code) {
  uint8_t second = *take(1);
  size_t slot = code - first_slot + static_cast<size_t>(second >> bank_shift) * bank_slots;
  if (slot >= slots_.size() || !slots_[slot].defined) fail("its shape is not defined");
  call_ = slot;
  state_ = second & ((1 << bank_shift) - 1);
  received_ = fixed(call().received_bytes);
  match_ = fixed((call().parts & part::match) != 0 ? match_bytes : 0);
  tally_ = fixed((call().parts & part::tally) != 0 ? tally_bytes : 0);
}

// Reads up to the end of the call's compute. True if there is any.
inline bool RankReader::begin_call(uint8_t code, Action& action) {
  read_head(code);
  Gist::Compute compute;
  uint64_t time = decode(most_compute_bytes, [&](const char*& at) { return decode_compute(at, compute); });
  if (time == 0) return false;
  action = {.kind = Kind::compute,
            .amount = compute.amount,
            .work = compute.work,
            .uncounted = compute.uncounted,
            .site = (time & 1) != 0 ? hot_spots_[call().site] : nullptr};
  return true;
}

// What became known after the call was first written.
inline void RankReader::apply_outcome(Action& action) const {
  if (received_ != 0) action.received = static_cast<int64_t>(received_ - 1);
  if (auto peer = static_cast<uint32_t>(match_); peer != 0) {
    action.recv.peer = narrow<Rank>(peer - 1);
    action.recv.tag = static_cast<int32_t>((match_ >> 32) - 1);
  }
  if ((call().parts & part::tally) != 0) {
    if (action.kind == Kind::poll)
      action.polls = static_cast<int64_t>(tally_);
    else if (action.kind == Kind::io)
      action.seconds = static_cast<double>(tally_) * seconds_per_nanosecond;
    else
      action.amount = static_cast<double>(tally_);
  }
  if (state_ == 0) return;
  if ((state_ & state::unfinished) != 0) action.flags |= flag::unfinished;
  if ((state_ & state::cancelled) != 0) action.flags |= flag::cancelled;
  if ((state_ & state::truncated) != 0) action.flags |= flag::truncated;
  // A call that never returned holds up only its own thread.
  bool outlived = has_other_threads_ && action.has(flag::unfinished) && !action.has(flag::nonblocking) &&
                  may_block(action.kind) && (call().parts & part::request) != 0;
  if ((state_ & state::overlapped) != 0 || outlived)
    action.flags |= flag::nonblocking | flag::timing_dependent;
}

TI_INLINE int32_t RankReader::read_request() {
  return static_cast<int32_t>(number_up_to(max_request_number, "a request"));
}

inline void RankReader::read_parts(Action& action, Lists& lists) {
  uint8_t parts = call().parts;
  if ((parts & part::request) != 0) stored::request(action) = read_request();
  second_request_ = (parts & part::second_request) != 0 ? read_request() : no_request;
  if (may_block(action.kind) && !action.has(flag::nonblocking)) action.request = no_request;
  if ((parts & (part::request_list | part::peer_lists)) == 0) return;

  read_list(lists.requests, (parts & part::request_list) != 0 ? length() : 0);
  auto peer_list_length = [&] { return (parts & part::peer_lists) != 0 ? unzigzag(number()) : 0; };
  lists.extents.clear();
  lists.periods.clear();
  lists.send_counts.clear();
  lists.recv_counts.clear();
  read_list(stored::send_counts(action.kind, lists), peer_list_length());
  read_list(stored::recv_counts(action.kind, lists), peer_list_length());
  read_list(lists.destinations, peer_list_length());
  read_list(lists.sources, peer_list_length());
  action.lists = &lists;
}

// The calls of several threads are in one stream, in the order in which they happened. That order must not
// become a rule that the program never had.
void RankReader::adapt_to_threads(Action& action) const {
  // Another thread may have taken the message by now. The receive that follows does the waiting.
  if (action.kind == Kind::probe && !action.has(flag::unfinished))
    action = Action{.kind = Kind::local, .flags = flag::timing_dependent, .site = action.site};
  // If it was eager in the run but not in the replay, it would hold up the thread that is to receive.
  if (action.kind == Kind::send && action.mode == SendMode::standard && !action.has(flag::unfinished) &&
      action.send.bytes() > always_eager_bytes && action.send.bytes() <= never_eager_bytes &&
      !action.has(flag::timing_dependent))
    action.mode = SendMode::buffered;
  // Had it blocked, the other threads would have gone on.
  if (!action.has(flag::nonblocking | flag::unfinished) &&
      ((may_block(action.kind) && action.kind != Kind::recv) || action.kind == Kind::wait))
    action.flags |= flag::timing_dependent;
}

inline void RankReader::finish_call(Action& action, Lists& lists) {
  action = call().action;
  apply_outcome(action);
  read_parts(action, lists);
  bool varies = match_ != 0 || (action.lists != nullptr) || std::max(received_, tally_) > max_message_bytes;
  if (!call().checked || varies) {
    if (std::string why = why_invalid(action, rank_); !why.empty()) fail(why);
    slots_[call_].checked = !varies;
  }
  if (action.kind == Kind::wait && action.lists != nullptr && lists.requests.size() == 1) {
    action.request = lists.requests[0];
    action.lists = nullptr;
  }
  if (threaded_) adapt_to_threads(action);
  // With no request to take its place, such a call can only be left out.
  if (has_other_threads_ && action.has(flag::unfinished) && !action.has(flag::nonblocking) &&
      (may_block(action.kind) || action.kind == Kind::wait || action.kind == Kind::probe))
    action = Action{.kind = Kind::local, .flags = flag::unfinished, .site = action.site};
}

bool RankReader::take_ending(Action& action) {
  std::shared_ptr<const Ending> ending = std::exchange(ending_, nullptr);
  if (ending == nullptr) return false;
  std::string_view texts(ending->texts, sizeof ending->texts);
  auto next_text = [&] {
    std::string_view text = texts.substr(0, texts.find('\0'));
    texts.remove_prefix(std::min(text.size() + 1, texts.size()));
    return std::string(text);
  };
  Site site{.call = next_text(), .line = ending->line};
  const std::string* label = shared_.definitions.intern_label(next_text());
  site.file = next_text();
  site.function = next_text();
  if (ending->address != 0) shared_.symbols.locate({site.file, ending->stamp, ending->address}, site);
  keep_own_frames(site);
  action = ending->cause == Cause::exited ? Action{.kind = Kind::finalize}
                                          : Action{.kind = Kind::failed, .flags = flag::unfinished};
  action.site = shared_.definitions.intern(site);
  action.label = label;
  return true;
}

// The failure comes before the call that it ended, since nothing gets past that call.
bool RankReader::ends_in_call(Action& action) {
  if (ending_->record != record_offset_ || (state_ & state::unfinished) == 0) return false;
  if (call().action.kind == Kind::failed) {  // It names the argument itself.
    ending_ = nullptr;
    return false;
  }
  if (ending_->cause != Cause::failed_midway) state_ |= state::withdrawn;
  return take_ending(action);
}

bool RankReader::next(Action& action, Lists& lists) {
  if (!queued_.empty()) {
    action = queued_.back();
    queued_.pop_back();
    return true;
  }
  while (true) {
    if (call_ != no_call) {
      if (ending_ != nullptr && ends_in_call(action)) return true;
      finish_call(action, lists);
      call_ = no_call;
      if ((state_ & state::withdrawn) != 0) continue;
      if (action.kind == Kind::sendrecv && action.has(flag::nonblocking))
        queued_.push_back(split_off_send(action, second_request_));
      return true;
    }
    if (!window_.ensure(1)) return take_ending(action);
    record_offset_ = window_.offset();
    uint8_t code = *take(1);
    if (code >= first_slot) {
      if (begin_call(code, action)) return true;
      continue;
    }
    switch (static_cast<Code>(code)) {
      case Code::site: read_site(); break;
      case Code::label: labels_.push_back(shared_.definitions.intern_label(text())); break;
      case Code::datatype: read_datatype(); break;
      case Code::communicator: read_communicator(); break;
      case Code::shape: read_shape(); break;
      case Code::hot_spot: read_hot_spot(); break;
      case Code::sleep:
        action =
            Action{.kind = Kind::sleep, .seconds = static_cast<double>(number()) * seconds_per_nanosecond};
        return true;
      default: fail("its code is unknown");
    }
  }
}

// Whether the next action is that of a call's record, or its compute.
TI_INLINE bool RankReader::is_at_call() const {
  // Padding follows the window's end.
  return call_ == no_call && ending_ == nullptr && queued_.empty() &&
         static_cast<uint8_t>(*window_.unread().data()) >= first_slot;
}

void RankReader::skim_known_calls(Batch& batch, KnownCalls& known) {
  const char* begin = window_.unread().data();
  const char* end = begin + window_.unread().size();
  const char* done = begin;
  const KnownCalls::Call* latest = &known.calls[known.latest];
  for (const char* at = begin; !batch.is_full(); done = at) {
    const KnownCalls::Call& call = known.calls[latest->next];
    if (call.rank != rank_ || call.slot >= slots_.size() || slots_[call.slot].offset != call.shape_offset ||
        !pass_bytes(at, end, call.head))
      break;
    Gist& gist = batch.spare();
    gist.computes = decode_compute(at, gist.compute) != 0;
    if (at == nullptr || !pass_bytes(at, end, call.parts)) break;
    gist.other = call.gist;
    batch.keep_spare();
    latest = &call;
  }
  known.latest = static_cast<uint32_t>(latest - known.calls.data());
  window_.consume(done - begin);
}

void RankReader::learn_call(Batch& batch, Lists& lists, KnownCalls& known) {
  window_.ensure(longest_known_parts);
  std::string_view record = window_.unread();
  record_offset_ = window_.offset();
  auto size_so_far = [&] { return window_.offset() - record_offset_; };
  read_head(*take(1));
  size_t head = size_so_far();
  Gist& gist = batch.spare();
  gist.computes = decode(0, [&](const char*& at) { return decode_compute(at, gist.compute); }) != 0;
  gist.other = {};
  // What a withdrawn call leaves is for `next` to find.
  if ((state_ & state::withdrawn) != 0) return gist.computes ? batch.keep_spare() : void();
  size_t parts = size_so_far();
  size_t slot = call_;
  Action action;
  next(action, lists);
  gist.other = gist_of(action, batch.wants_hashes()).other;
  batch.keep_spare();

  // Near its end the window moves on.
  size_t end = size_so_far();
  if (!queued_.empty() || end + max_number_bytes > std::min(record.size(), longest_known_parts)) return;
  uint64_t hash = add_to_hash(std::hash<std::string_view>()(record.substr(0, head)),
                              std::hash<std::string_view>()(record.substr(parts, end - parts)));
  known.latest = known.calls[known.latest].next = hash % known_calls;
  KnownCalls::Call& call = known.calls[known.latest];
  call.head = record.substr(0, head);
  call.parts = record.substr(parts, end - parts);
  std::tie(call.slot, call.shape_offset, call.rank, call.gist) =
      std::tie(slot, slots_[slot].offset, rank_, gist.other);
}

bool RankReader::skim(Batch& batch, Lists& lists, KnownCalls& known) {
  if (std::exchange(known.have_hashes, batch.wants_hashes()) != batch.wants_hashes()) known.calls.clear();
  known.calls.resize(known_calls);
  for (Action action; !batch.is_full();) {
    if (is_at_call()) skim_known_calls(batch, known);
    if (batch.is_full()) break;
    if (is_at_call())
      learn_call(batch, lists, known);
    else if (next(action, lists))
      batch.add(action);
    else
      return false;
  }
  return true;
}

}  // namespace ti::native
