// The packed form: a whole trace in one file. docs/packed-format.md has the layout.
//
// The ranks of an MPI program mostly do the same things to their own neighbours. So the file has one table of
// *shapes*, which are actions with their peers counted from the rank, and an action is mostly one byte that
// names a shape. Numbers that vary follow it. Loops are stored once, and so are equal streams.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ti::packed {

inline constexpr std::string_view magic{"TIPACK\r\n", 8};
inline constexpr uint32_t version = 2;

struct Header {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t tables_crc;
  uint64_t index_offset;  // The streams lie between the header and here.
  uint64_t tables_offset;
  uint64_t file_size;
};
static_assert(sizeof(Header) == 40);

// The index has, for each stream, where it ends (8 bytes) and its CRC-32.
inline constexpr size_t index_entry_size = 12;

// A record starts with its shape's number, from 1, or with this, a length and a shape of its own.
inline constexpr uint64_t inline_shape = 0;
// In place of that length, it starts a loop: the number of a body in the tables, and the turns. Then come the
// numbers that vary, of every turn: that is a *run*.
inline constexpr uint64_t loop_mark = 0;
// Or it is a *repeat*: the actions of one turn, and their records, which stand for every turn.
inline constexpr uint64_t no_body = 0;
inline constexpr uint64_t most_actions_of_loop = uint64_t{1} << 56;

// Which stream each rank has: this plus an earlier stream's number, or one of the two below it.
namespace stream_code {
inline constexpr uint64_t again = 0;  // A length and a count: so many of the last codes, so many more times.
inline constexpr uint64_t next = 1;   // The first stream that no rank has yet.
inline constexpr uint64_t earlier = 2;
}  // namespace stream_code

// Bits of Field::form.
namespace form {
inline constexpr int64_t relative_send = 1 << 0;  // The peer is this many ranks on, round the communicator.
inline constexpr int64_t relative_recv = 1 << 1;
// What follows in the record, in this order.
inline constexpr int64_t whole_amount = 1 << 2;
inline constexpr int64_t real_amount = 1 << 3;
inline constexpr int64_t work = 1 << 4;
inline constexpr int64_t uncounted = 1 << 5;
inline constexpr int64_t counts = 1 << 6;  // send.count, recv.count, received
inline constexpr int64_t has_lists = 1 << 7;
// Field::comm is a *family* of communicators that share no member, and means the one that the rank is in.
inline constexpr int64_t own_comm = 1 << 8;
inline constexpr int64_t relative_lists = 1 << 9;  // Destinations and sources.
inline constexpr int64_t any_payload = whole_amount | real_amount | work | uncounted | counts;
}  // namespace form

inline constexpr size_t longest_short_record = 64;

// A shape is these signed numbers, and then its lists. Table references count from 1, with 0 for none.
namespace field {
enum : uint8_t {
  form,
  kind,
  mode,
  collective,
  reduction,
  rma,
  epoch,
  object,
  flags,
  request,
  root,
  send_peer,
  send_tag,
  send_count,
  send_type,
  recv_peer,
  recv_tag,
  recv_count,
  recv_type,
  received,
  comm,
  site,
  label,
  total,
};
}  // namespace field
using Fields = std::array<int64_t, field::total>;

}  // namespace ti::packed
