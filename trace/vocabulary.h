// The kinds of action and their variants. Trace files store these numbers: add at the end, never renumber.
// The runtime includes this file, so it needs no library.
#pragma once

#include <cstdint>

namespace ti {

// The comments name the fields of Action that each kind uses.
enum class Kind : uint8_t {
  init,
  finalize,    // with a label, the process exited instead
  compute,     // amount; work and uncounted where the compiler counted work
  sleep,       // seconds
  send,        // send, mode
  recv,        // recv, received
  sendrecv,    // send, recv, received
  probe,       // recv.peer, recv.tag, received: blocks until such a message is there, and leaves it
  wait,        // request, or lists->requests: any call that completed requests, a Test included
  poll,        // polls: calls that found nothing; they take no time
  release,     // request: freed, so nothing waits for it
  collective,  // collective, root, reduction, send, recv, lists; amount, after the messages
  rma,         // rma; send.peer is the target, send goes there and recv comes back; comm is the window
  epoch,       // epoch; send.peer is the target, lists->destinations the group; comm is the window
  io,          // seconds; send is written, recv is read; comm is the file
  phase,       // level
  local,       // a call with no message; amount, inside it
  create,      // object, object_number; lists->extents and periods for a Cartesian communicator
  destroy,     // object, object_number
  unmodelled,  // a call that replay cannot time; label may say why
  failed,      // a call that MPI refused; label names the argument at fault and the error
  // SimGrid's text names a request by (source, destination, tag). Which one that is depends on how earlier
  // tests came out, so only a replay can tell.
  wait_key,  // recv.peer is the source, send.peer the destination, send.tag the tag
  test_key,  // as wait_key
  wait_all,  // every pending request; or, with lists, only lists->keys and lists->requests
};

enum class SendMode : uint8_t { standard, synchronous, buffered, ready };

// A rank's `send` and `recv` hold the count for one peer; the "v" and "w" forms hold counts in lists.
// A side that MPI ignores on this rank has count 0. With MPI_IN_PLACE, both sides are filled in.
enum class Collective : uint8_t {
  barrier,
  bcast,                 // send, on every rank
  reduce,                // send, on every rank
  allreduce,             // send
  scan,                  // send
  exscan,                // send
  gather,                // send; recv at the root
  gatherv,               // send; recv_counts at the root
  scatter,               // recv; send at the root
  scatterv,              // recv; send_counts at the root
  allgather,             // send, recv
  allgatherv,            // send, recv_counts
  alltoall,              // send, recv
  alltoallv,             // send_counts, recv_counts
  alltoallw,             // as alltoallv, counted in bytes
  reduce_scatter,        // recv_counts, recv.type
  reduce_scatter_block,  // recv
  neighbor,              // every neighbourhood form: destinations, send_counts, sources, recv_counts
  split,                 // makes communicators by comparing every rank's arguments, as MPI_Comm_split does
  duplicate,             // only agrees on a new context: other communicators, windows
};

enum class Reduction : uint8_t {
  none,
  max,
  min,
  sum,
  prod,
  land,
  band,
  lor,
  bor,
  lxor,
  bxor,
  maxloc,
  minloc,
  replace,
  no_op,
  user,
};

enum class Rma : uint8_t { put, get, accumulate, get_accumulate };

// A send.peer of any_source stands for all targets, as in MPI_Win_lock_all.
enum class Epoch : uint8_t {
  fence,
  post,
  start,
  complete,
  wait,
  lock_shared,
  lock_exclusive,
  unlock,
  flush,
  flush_local,
};

enum class Object : uint8_t { communicator, datatype, window, file };

// Bits of Action::flags.
namespace flag {
// Returns at once. Its request has a number, or in SimGrid's text only a key.
inline constexpr uint16_t nonblocking = 1 << 0;
// Part of the same MPI call as an earlier action, as with MPI_Startall: not a call of its own.
inline constexpr uint16_t continued = 1 << 1;
// Posted with a wildcard. recv.peer and recv.tag say what matched, if that is known.
inline constexpr uint16_t any_source = 1 << 2;
inline constexpr uint16_t any_tag = 1 << 3;
// Successfully cancelled: its request completes and no message moves.
inline constexpr uint16_t cancelled = 1 << 4;
// The rank was still in this call when its trace ended.
inline constexpr uint16_t unfinished = 1 << 5;
inline constexpr uint16_t in_place = 1 << 6;
// An io action that all ranks of the file take part in.
inline constexpr uint16_t synchronising = 1 << 7;
// A wait_key or test_key with no key: it means the newest pending request.
inline constexpr uint16_t newest = 1 << 8;
// A wait or probe that a test, or a choice among requests, ended: another machine may order it differently.
inline constexpr uint16_t timing_dependent = 1 << 9;
// A receive for which MPI reported MPI_ERR_TRUNCATE and the program went on.
inline constexpr uint16_t truncated = 1 << 10;
// A fence with MPI_MODE_NOSUCCEED, which opens no epoch.
inline constexpr uint16_t closing = 1 << 11;
}  // namespace flag

// Peers and roots that are not ranks.
inline constexpr int32_t any_source = -1;
inline constexpr int32_t proc_null = -2;
inline constexpr int32_t inter_root = -3;  // MPI_ROOT
inline constexpr int32_t any_tag = -1;
inline constexpr int32_t no_request = -1;
inline constexpr int64_t unknown_size = -1;

}  // namespace ti
