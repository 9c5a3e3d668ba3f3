#include "runtime/description.h"

#include "runtime/sites.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>

namespace ti::runtime {
namespace {

// The trace holds nothing larger.
constexpr int64_t max_bytes = int64_t{1} << 50;

Vector<int64_t> counts[2];  // These two are indexed by Way.
Vector<int64_t> ranks[2];
Vector<int64_t> flattened;

Way opposite(Way way) { return way == Way::send ? Way::recv : Way::send; }
Vector<int64_t>& counts_of(Way way) { return counts[static_cast<int>(way)]; }

int largest_tag() {
  static int largest = 0;
  if (largest != 0) return largest;
  int* value = nullptr;
  int found = 0;
  PMPI_Initialized(&found);
  if (found != 0) PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &value, &found);
  return largest = found != 0 ? *value : INT32_MAX;
}

Reduction reduction_of(MPI_Op op) {
  // In the order of Reduction, from max on.
  const MPI_Op predefined[] = {MPI_MAX, MPI_MIN,  MPI_SUM,  MPI_PROD,   MPI_LAND,   MPI_BAND,    MPI_LOR,
                               MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  return static_cast<Reduction>(1 +
                                (std::find(std::begin(predefined), std::end(predefined), op) - predefined));
}

}  // namespace

Description::Description(const Call& call, bool strict) : call(call), strict_(strict) {
  for (Vector<int64_t>* list : {&counts[0], &counts[1], &ranks[0], &ranks[1]}) list->clear();
}

void Description::refuse(const char* argument, const char* problem, const char* side) {
  if (fault.argument == nullptr) fault = {side, argument, problem};
}

void Description::blame(const char* format, ...) {
  char text[160];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (shape.label == 0) shape.label = stream.label(text);
}

bool Description::begin(Kind kind, int64_t variant) {
  shape.kind = stored(kind);
  shape.variant = variant;
  scope = scopes.find(call.key.scope);
  if (scope != nullptr) {
    shape.comm = scope->number;
    return true;
  }
  uint64_t handle = call.key.scope;
  bool is_window = call.has(Role::win) || (call.has(Role::win_pointer) && !call.has(Role::comm));
  const char* argument = is_window ? "win" : kind == Kind::io && !call.has(Role::comm) ? "fh" : "comm";
  if (handle == 0 || handle == bits_of(MPI_COMM_NULL) || handle == bits_of(MPI_WIN_NULL) ||
      handle == bits_of(MPI_FILE_NULL))
    refuse(argument, "is null");
  else if (!recorder.has_outsiders)
    suspect(argument, "was freed, or never made");
  shape = {.kind = stored(Kind::unmodelled),
           .label = stream.label("it involves processes outside the recorded MPI_COMM_WORLD")};
  return false;
}

// Arguments are called "sendcount" and "recvcount" only where a call has both.
const char* Description::side_name(Way way) const {
  bool has_both = (call.has(Role::sendtype) && call.has(Role::recvtype)) || call.has(Role::sendtypes);
  return !has_both ? "" : way == Way::send ? "send" : "recv";
}

const char* Description::buffer_name(Way way) const {
  return !call.has(Role::sendbuf) || !call.has(Role::recvbuf) ? "" : way == Way::send ? "send" : "recv";
}

int32_t Description::checked_peer(const char* argument, int peer) {
  if (peer != MPI_PROC_NULL && (peer < 0 || peer >= scope->members.peers()))
    refuse(argument, "is out of range");
  return trace_rank(peer);
}

void Description::check_tag(Way way, int tag) {
  const char* side =
      call.has(Role::sendtag) && call.has(Role::recvtag) ? (way == Way::send ? "send" : "recv") : "";
  if (tag < 0) suspect("tag", "is negative", side);
  if (tag > largest_tag()) suspect("tag", "is above MPI_TAG_UB", side);
}

bool Description::destination() {
  shape.send.peer = checked_peer(call.has(Role::win) ? "target_rank" : "dest", call.key.dest);
  shape.send.tag = call.key.sendtag;
  if (shape.send.peer == proc_null) return false;
  check_tag(Way::send, call.key.sendtag);
  return true;
}

bool Description::source() {
  const Key& key = call.key;
  shape.recv.peer = key.source == MPI_ANY_SOURCE ? any_source : checked_peer("source", key.source);
  shape.recv.tag = key.recvtag == MPI_ANY_TAG ? any_tag : key.recvtag;
  if (shape.recv.peer == proc_null) return false;
  if (key.recvtag != MPI_ANY_TAG) check_tag(Way::recv, key.recvtag);
  shape.flags |= (key.source == MPI_ANY_SOURCE ? flag::any_source : 0) |
                 (key.recvtag == MPI_ANY_TAG ? flag::any_tag : 0);
  received_at_most_ = max_bytes;  // Until `data` knows better.
  return true;
}

Description::Standing Description::root() {
  int root = call.key.number;
  const Members& members = scope->members;
  if (members.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL)) {
    shape.root = root == MPI_ROOT ? inter_root : proc_null;
    return {.is_root = root == MPI_ROOT};
  }
  shape.root = root;
  if (root >= 0 && root < members.peers()) return {!members.is_inter() && root == members.rank, true};
  refuse("root", "is out of range");
  return {};
}

void Description::reduction() {
  auto op = handle_from<MPI_Op>(call.key.op);
  if (op == MPI_OP_NULL || call.key.op == 0) suspect("op", "is null");
  shape.reduction = stored(reduction_of(op));
}

const TypeInfo* Description::type(Way way, MPI_Datatype handle, bool needed) {
  TypeInfo* info = find_type(handle);
  const char* argument = *side_name(way) != '\0' ? "type" : "datatype";
  if (info == nullptr && needed)
    refuse(argument, handle == MPI_DATATYPE_NULL ? "is null" : "is not a datatype", side_name(way));
  if (info != nullptr && !info->committed && needed) {
    suspect(argument, "is not committed", side_name(way));
    info->committed = !strict_;  // MPI has just accepted it.
  }
  return info;
}

int64_t Description::checked_count(Way way, int64_t count) {
  if (count < 0) refuse("count", "is negative", side_name(way));
  if (count > max_bytes) refuse("count", "is too large", side_name(way));
  return fault.argument == nullptr ? count : 0;
}

// With a derived type, a null buffer may be MPI_BOTTOM.
void Description::check_buffer(Way way, const TypeInfo* type, bool has_data) {
  uint8_t null = way == Way::send ? buffer_is::send_null : buffer_is::recv_null;
  if ((call.key.buffers & null) != 0 && has_data && type != nullptr && type->predefined)
    suspect("buf", "is null", buffer_name(way));
}

void Description::check_buffer(Way way) {
  if (fault.argument == nullptr)
    check_buffer(way, find_type(handle_from<MPI_Datatype>(call.key.sendtype)), call.key.sendcount > 0);
}

void Description::check_distinct_buffers() {
  bool has_data = shape.send.count > 0 && (call.key.buffers & buffer_is::send_null) == 0;
  if ((call.key.buffers & buffer_is::aliased) != 0 && has_data)
    suspect("sendbuf", "is also recvbuf, without MPI_IN_PLACE");
}

void Description::check_room(Way way, int64_t blocks) {
  const auto* site = static_cast<const calls::CallSiteWithRooms*>(context_of(call.key.where).site);
  if (site == nullptr || site->has_rooms == 0 || fault.argument != nullptr) return;
  bool sends = way == Way::send;
  int64_t room = sends ? site->rooms.send : site->rooms.recv;
  int64_t count = sends ? call.key.sendcount : call.key.recvcount;
  auto type = handle_from<MPI_Datatype>(sends ? call.key.sendtype : call.key.recvtype);
  int64_t elements = 0;
  if (room == calls::Rooms::unknown || __builtin_mul_overflow(count, blocks, &elements) || elements <= 0)
    return;
  int64_t needed = bytes_spanned(type, elements);
  if (needed <= room || !stays_in_one_array(type)) return;
  char for_each[40] = "";
  if (blocks > 1) std::snprintf(for_each, sizeof for_each, " for each of %" PRId64 " ranks", blocks);
  blame("%sbuf has %" PRId64 " bytes, but a count of %" PRId64 "%s needs %" PRId64, buffer_name(way), room,
        count, for_each, needed);
}

void Description::data(Way way, int blocks) {
  bool sends = way == Way::send;
  int64_t count = checked_count(way, sends ? call.key.sendcount : call.key.recvcount);
  const TypeInfo* info =
      type(way, handle_from<MPI_Datatype>(sends ? call.key.sendtype : call.key.recvtype), count > 0);
  check_buffer(way, info, count > 0);
  if (info == nullptr) return;
  int64_t bytes = 0;
  if (__builtin_mul_overflow(count, info->size, &bytes) || bytes > max_bytes)
    refuse("count", "is too large", side_name(way));
  check_room(way, blocks);
  side(way).count = count;
  side(way).type = info->number;
  if (!sends && received_at_most_ != 0) received_at_most_ = std::max<int64_t>(bytes, 1);
}

void Description::data_for_each(Way way, int peers, bool as_list) {
  bool sends = way == Way::send;
  Vector<int64_t>& list = counts_of(way);
  if (!call.has(sends ? Role::sendcounts : Role::recvcounts)) {
    if (peers > 0) data(way, as_list ? 0 : peers);  // A neighbour may be MPI_PROC_NULL, and need no room.
    if (!as_list) return;
    shape.parts |= native::part::peer_lists;
    for (int peer = 0; peer < peers; ++peer) list.push_back(side(way).count);
    side(way).count = 0;
    return;
  }

  shape.parts |= native::part::peer_lists;
  if (peers == 0) return;
  const Counts& given = sends ? call.sendcounts : call.recvcounts;
  bool has_types = call.has(Role::sendtypes);
  const MPI_Datatype* types = !has_types ? nullptr : sends ? call.sendtypes : call.recvtypes;
  if (given.is_null() || (has_types && types == nullptr))
    return refuse(given.is_null() ? "counts" : "types", "is null", sends ? "send" : "recv");
  bool has_data = false;
  for (int peer = 0; peer < peers; ++peer) {
    int64_t count = checked_count(way, given[peer]);
    const TypeInfo* own = has_types && count > 0 ? type(way, types[peer], true) : nullptr;
    list.push_back(own != nullptr ? count * own->size : count);
    has_data |= count > 0;
  }
  if (has_types) return;
  const TypeInfo* info =
      type(way, handle_from<MPI_Datatype>(sends ? call.key.sendtype : call.key.recvtype), has_data);
  check_buffer(way, info, has_data);
  if (info != nullptr) side(way).type = info->number;
}

void Description::mirror(Way way, bool whole_list) {
  const Vector<int64_t>& other = counts_of(opposite(way));
  shape.flags |= flag::in_place;
  side(way) = side(opposite(way));
  if (whole_list)
    counts_of(way).append(other);
  else if (static_cast<size_t>(scope->members.rank) < other.size())
    side(way).count = other[scope->members.rank];
}

void Description::peers(Way way, std::span<const int32_t> peers) {
  shape.parts |= native::part::peer_lists;
  for (int32_t peer : peers) ranks[static_cast<int>(way)].push_back(trace_rank(peer));
}

std::span<const int64_t> Description::finish() {
  using namespace native;
  auto kind = static_cast<Kind>(shape.kind);
  bool returns_at_once = call.has(Role::request) || call.has(Role::persistent);
  if (returns_at_once && (may_block(kind) || kind == Kind::rma)) shape.flags |= flag::nonblocking;
  if ((shape.flags & flag::nonblocking) != 0 || (recorder.concurrent && may_block(kind)))
    shape.parts |= part::request | (kind == Kind::sendrecv ? part::second_request : 0);
  if (kind == Kind::io) shape.parts |= part::tally;
  if ((shape.flags & (flag::any_source | flag::any_tag)) != 0) shape.parts |= part::match;
  if (received_at_most_ != 0) shape.received_bytes = width_for_received(received_at_most_);

  flattened.clear();
  if ((shape.parts & part::peer_lists) == 0) return {};
  for (const Vector<int64_t>& list : {counts[0], counts[1], ranks[0], ranks[1]}) {
    flattened.push_back(static_cast<int64_t>(list.size()));
    flattened.append(list);
  }
  return flattened;
}

}  // namespace ti::runtime
