// The packed form: a whole trace in one file. docs/packed-format.md has the layout.
//
// The ranks of an MPI program mostly do the same things to their own neighbours. So the file has one table of
// *shapes*, which are actions with their peers counted from the rank, and an action is mostly one byte that
// names a shape. Numbers that vary follow it. Reading needs no state but a position for each rank.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ti::packed {

inline constexpr std::string_view magic{"TIPACK\r\n", 8};
inline constexpr uint32_t version = 1;

struct Header {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t tables_crc;
  uint64_t index_offset;  // The streams lie between the header and here.
  uint64_t tables_offset;
  uint64_t file_size;
};
static_assert(sizeof(Header) == 40);

// The index has, for each rank, where its stream ends (8 bytes) and the stream's CRC-32.
inline constexpr size_t index_entry_size = 12;

// A record starts with its shape's number, from 1, or with this, a length and a shape of its own.
inline constexpr uint64_t inline_shape = 0;

// Bits of Field::form.
namespace form {
inline constexpr int64_t relative_send = 1 << 0;  // The peer is this many ranks on, round the world.
inline constexpr int64_t relative_recv = 1 << 1;
// What follows in the record, in this order.
inline constexpr int64_t whole_amount = 1 << 2;
inline constexpr int64_t real_amount = 1 << 3;
inline constexpr int64_t work = 1 << 4;
inline constexpr int64_t uncounted = 1 << 5;
inline constexpr int64_t counts = 1 << 6;  // send.count, recv.count, received
inline constexpr int64_t has_lists = 1 << 7;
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
