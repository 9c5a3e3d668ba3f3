// The few operations that every action comes down to.
#pragma once

#include <cstdint>
#include <vector>

#include "support/inline.h"
#include "trace/definitions.h"

namespace ti::engine {

enum class Op : uint8_t {
  compute,   // seconds, on a core of its own
  sleep,     // seconds
  overhead,  // seconds
  send,      // peer, tag, bytes, traits, type, keep
  recv,      // likewise
  probe,     // peer, tag, traits; the probe is then awaited
  // SimGrid's polling: rounds of poll_work and poll_look (peer, tag). After very many it goes on with a
  // probe, a settle and a poll_rest, which block, so that a message that never comes is a deadlock.
  poll_work,
  poll_look,
  poll_rest,
  put,  // peer, bytes, keep
  get,  // likewise

  // These add to what the lane awaits.
  await_posted,   // All that the lane keeps.
  await_oldest,   // The oldest of those.
  await_request,  // number
  await_key,      // peer is the source, number the destination, tag
  await_newest,   // The newest keyed request.
  await_all,      // Every request of the rank.
  await_last,     // The newest request of each key.
  await_window,   // One-sided messages to peer, or to all if that is any_source; traits.
  settle,         // Blocks until all that is awaited has completed.

  test_key,     // As await_key; sleeps, and skips the next primitive if there is nothing to look at.
  test_newest,  // Likewise.
  look,         // Ends a test.
  release,      // number
  spawn,        // The rest of the program runs on a new lane, as the request `keep` and number.
  mark_init,
  mark_phase,  // number
};

// Where a post goes.
enum class Keep : uint8_t { lane, awaited, numbered, keyed, window, nowhere };

// Bits of Primitive::traits and Post::traits.
namespace trait {
inline constexpr uint16_t is_send = 1 << 0;
inline constexpr uint16_t internal = 1 << 1;      // Part of a collective.
inline constexpr uint16_t detached = 1 << 2;      // The sender does not wait for the message.
inline constexpr uint16_t eager = 1 << 3;         // The message does not wait for its receive.
inline constexpr uint16_t any_size = 1 << 4;      // A receive that cannot be too small.
inline constexpr uint16_t probe = 1 << 5;         // Matches a send and leaves it.
inline constexpr uint16_t instant = 1 << 6;       // A probe that sees a send as soon as it is posted.
inline constexpr uint16_t one_sided = 1 << 7;     // With is_send a put, without it a get.
inline constexpr uint16_t acknowledged = 1 << 8;  // A put that completes when word of its arrival is back.
inline constexpr uint16_t wildcard = 1 << 9;      // Posted for any source, whether or not the match is known.
// These only a Post has.
inline constexpr uint16_t complete = 1 << 10;     // Post::done is known.
inline constexpr uint16_t arrived = 1 << 11;      // An eager message that has ended before its receive came.
inline constexpr uint16_t placeholder = 1 << 12;  // What a successful SimGrid test leaves in the queue.
inline constexpr uint16_t background = 1 << 13;   // Stands for the end of another lane.
inline constexpr uint16_t remote = 1 << 14;       // The copy of a send from another part of the ranks.
inline constexpr uint16_t costs_receiver = 1 << 15;  // A receive that owes the receive overhead.
}  // namespace trait

struct Primitive {
  Op op = Op::settle;
  Keep keep = Keep::lane;
  uint16_t traits = 0;
  Rank peer = 0;  // A world rank, any_source or proc_null.
  int32_t tag = 0;
  int32_t number = 0;
  union {
    int64_t bytes = 0;
    double seconds;
  };
};

// An action's primitives, and what they have in common.
struct Program {
  uint64_t context = 0;  // Sends and receives match only within one.
  // Basic TI codes that must agree with the partner's, or -1.
  int8_t send_type = -1;
  int8_t recv_type = -1;
  uint32_t next = 0;
  std::vector<Primitive> primitives;

  TI_INLINE void put(const Primitive& primitive) { primitives.emplace_back() = primitive; }
};

}  // namespace ti::engine
