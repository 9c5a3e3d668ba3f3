// The native trace format, as docs/trace-format.md describes it. The runtime includes this file, so it needs
// no library.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "trace/vocabulary.h"

namespace ti::native {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

inline constexpr char magic[8] = {'\x89', 'T', 'I', 'C', 'C', '\r', '\n', '\x1a'};
inline constexpr uint32_t version = 3;

// The files of a trace's folder.
inline constexpr char rank_prefix[] = "rank-";
inline constexpr char rank_suffix[] = ".ti";
inline constexpr char run_file[] = "run";
inline constexpr char symbols_file[] = "symbols";

// Bits of Header::flags.
namespace file_flag {
inline constexpr uint32_t complete = 1 << 0;      // The rank left MPI_Finalize.
inline constexpr uint32_t counted_work = 1 << 1;  // Compute carries the compiler's counts.
inline constexpr uint32_t threaded = 1 << 2;      // Several threads called MPI, under MPI_THREAD_MULTIPLE.
inline constexpr uint32_t cut = 1 << 3;           // The file could not grow, and the program went on.
// At the rank's latest call, under MPI_THREAD_MULTIPLE, the program had other threads.
inline constexpr uint32_t other_threads = 1 << 4;
}  // namespace file_flag

enum class Cause : uint32_t {
  none,
  being_written,  // As good as none.
  refused,        // MPI aborted the run in a call, which did nothing.
  failed_midway,  // Likewise, but the call had its effect on other ranks.
  outside,        // A call before MPI_Init or after MPI_Finalize.
  exited,         // With status 0, and without MPI_Finalize.
};

// Why the process ended. In a complete file, only `outside` counts.
struct Ending {
  Cause cause = Cause::none;
  uint32_t line = 0;    // With the address, the stamp and the texts, the call's site.
  uint64_t record = 0;  // The offset of the call's unfinished record, if it has one.
  uint64_t address = 0;
  uint64_t stamp = 0;
  char texts[864] = {};  // The call, the label, the file and the function, each ending in a zero.
};

struct Header {
  char magic[8] = {};
  uint32_t version = 0;
  uint32_t flags = 0;
  uint64_t run = 0;  // The same in every file of a run.
  int32_t rank = 0;
  int32_t ranks = 0;
  uint64_t length = 0;   // Of the header and all whole records. Whatever follows means nothing.
  uint64_t elapsed = 0;  // Nanoseconds from MPI_Init's return to MPI_Finalize's entry.
  char library[16] = {};
  // Version 1 ends here.
  uint32_t node_cores = 0;  // That the run's ranks on this node may use; zero if unknown.
  uint32_t node_ranks = 0;
  uint32_t threads = 0;  // Of the rank's largest OpenMP team.
  uint32_t spare = 0;
  uint64_t own_time = 0;             // The nanoseconds that the rank computed, if it had a team,
  uint64_t helper_time = 0;          // and what the team's threads did besides.
  uint16_t library_version[2] = {};  // Major and minor; zeros if unknown.
  uint32_t shown_node_ranks = 0;     // TI_RANKS_PER_NODE.
  char unused[24] = {};
  Ending ending;
};
static_assert(sizeof(Header) == 1024);

constexpr size_t header_bytes(uint32_t of_version) {
  return of_version == 1 ? offsetof(Header, node_cores) : sizeof(Header);
}

// A record's first byte. From first_slot on, it is a call with the shape in that slot.
enum class Code : uint8_t { none, site, label, datatype, communicator, shape, sleep, hot_spot };
inline constexpr int first_slot = 8;
// The top bits of a call's second byte choose a bank of slots.
inline constexpr int bank_slots = 256 - first_slot;
inline constexpr int bank_shift = 5;
inline constexpr int slot_count = bank_slots << (8 - bank_shift);
inline constexpr size_t most_callers = 128;

// Bits of a call's second byte, which the writer changes in place.
namespace state {
inline constexpr uint8_t unfinished = 1 << 0;
inline constexpr uint8_t withdrawn = 1 << 1;   // Only its compute counts.
inline constexpr uint8_t overlapped = 1 << 2;  // Other threads made calls before it returned.
inline constexpr uint8_t cancelled = 1 << 3;
inline constexpr uint8_t truncated = 1 << 4;
}  // namespace state

// Bits of Shape::parts: what each call of the shape carries.
namespace part {
inline constexpr int match = 1 << 0;  // The peer and the tag that a wildcard matched.
inline constexpr int tally = 1 << 1;  // A number of polls, or nanoseconds.
inline constexpr int request = 1 << 2;
inline constexpr int second_request = 1 << 3;  // Of the send in a sendrecv.
inline constexpr int request_list = 1 << 4;
inline constexpr int peer_lists = 1 << 5;  // Send counts, receive counts, destinations and sources.
}  // namespace part

// Under threads, a call of these kinds has a request, in case another thread overlaps it.
constexpr bool may_block(Kind kind) {
  using enum Kind;
  return kind == send || kind == recv || kind == sendrecv || kind == collective || kind == epoch ||
         kind == io;
}

inline constexpr int match_bytes = 8;
inline constexpr int tally_bytes = 7;

// All that stays the same when a loop repeats a call. Sites, labels, datatypes and communicators are
// numbered from 1 in the order of their definitions, and 0 is none.
struct Shape {
  struct Side {
    int64_t peer = proc_null;
    int64_t tag = 0;
    int64_t count = 0;
    int64_t type = 0;
  };

  int64_t kind = 0;
  int64_t site = 0;
  int64_t parts = 0;
  int64_t comm = 0;
  Side send;
  Side recv;
  int64_t received_bytes = 0;  // The width of each call's "received" field.
  int64_t flags = 0;
  int64_t variant = 0;  // The SendMode, Collective, Rma, Epoch or Object, by kind.
  int64_t root = 0;
  int64_t reduction = 0;
  int64_t label = 0;
};

// The field holds the bytes plus one.
constexpr int64_t width_for_received(int64_t most_bytes) {
  return (std::bit_width<uint64_t>(most_bytes + 1) + 7) / 8;
}

// A shape is stored as the fields that differ from the default.
inline constexpr int shape_field_count = sizeof(Shape) / sizeof(int64_t);
struct ShapeFields {
  int64_t values[shape_field_count];
};
inline constexpr ShapeFields default_fields = std::bit_cast<ShapeFields>(Shape{});

// What a rank did between two calls, in nanoseconds and operations.
struct Compute {
  uint64_t time = 0;
  uint64_t work = 0;
  uint64_t uncounted = 0;
};

inline constexpr size_t max_number_bytes = 10;

constexpr uint64_t zigzag(int64_t value) { return (static_cast<uint64_t>(value) << 1) ^ (value >> 63); }
constexpr int64_t unzigzag(uint64_t value) { return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1))); }

}  // namespace ti::native
