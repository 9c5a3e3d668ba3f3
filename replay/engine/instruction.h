// Primitives with their costs worked out, in a form that a lane can store while it is stopped.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "semantics/primitives.h"
#include "support/inline.h"

namespace ti::engine {

using semantics::Keep;
using semantics::Which;

// The comments name the fields of Instruction that each uses.
enum class Op : uint8_t {
  compute,   // seconds
  sleep,     // seconds
  overhead,  // seconds
  copy,      // bytes: a collective's work that needs its share of the host's memory
  reduce,    // likewise
  polled,    // level: how many polls of a recording have found nothing

  send,       // keep, traits, peer, tag, request, bytes
  recv,       // likewise; a probe too
  one_sided,  // likewise
  exchange,   // as a receive: posts what Part::exchanges has

  await,  // which; request, or a key of peer, destination and tag
  await_posted,
  await_oldest,
  flush,  // window, peer, traits
  settle,
  release,  // as await

  lock_shared,  // window, peer
  lock_exclusive,
  unlock,

  // SimGrid's tests and polls: see polling.h.
  test,  // as await
  test_look,
  poll_work,
  poll_look,  // peer, tag
  poll_rest,

  next_page,  // Of Program::meeting.
  spawn,      // request: the rest of the program runs on a new lane
  mark_init,
  mark_phase,  // level
  mark_round,  // copies; peer is a LoopCut::Mark
};

// Bits of Instruction::traits and Post::traits.
namespace trait {
inline constexpr uint16_t is_send = 1 << 0;
inline constexpr uint16_t internal = 1 << 1;  // The library's own, as in a collective.
// A message's Delivery; a rendezvous has neither. A receive gets them from its message.
inline constexpr uint16_t eager = 1 << 2;
inline constexpr uint16_t buffered = 1 << 3;
inline constexpr uint16_t detached = eager | buffered;  // The sender does not wait for the message.
inline constexpr uint16_t any_size = 1 << 4;            // A receive that cannot be too small.
inline constexpr uint16_t probe = 1 << 5;               // Matches a send and leaves it.
inline constexpr uint16_t instant = 1 << 6;             // A probe that sees a send as soon as it is posted.
inline constexpr uint16_t streamed =
    1 << 6;  // The same bit of a send: it leaves at once, but the network completes it.
inline constexpr uint16_t one_sided = 1 << 7;     // With is_send a put, without it a get.
inline constexpr uint16_t acknowledged = 1 << 8;  // A put that completes when word of its arrival is back.
// A collective's message, from a buffer that the caches do not hold. A Post that has no other trait is no
// message, and stands for a lane's Op::copy or Op::reduce.
inline constexpr uint16_t in_memory = 1 << 9;
// These only a Post has.
inline constexpr uint16_t complete = 1 << 10;     // Post::done is known.
inline constexpr uint16_t arrived = 1 << 11;      // Post::arrival is final.
inline constexpr uint16_t tested = 1 << 12;       // A test has found it complete, and left it in its queue.
inline constexpr uint16_t background = 1 << 13;   // Stands for another lane's end, or its unlock.
inline constexpr uint16_t within_host = 1 << 14;  // A receive whose message came by that protocol.
inline constexpr uint16_t costs_receiver = 1 << 15;  // A receive that owes the receive overhead.
}  // namespace trait

struct Instruction {
  Op op = Op::settle;
  union {
    Keep keep = Keep::call;
    Which which;
  };
  uint16_t traits = 0;
  Rank peer = 0;  // A world rank, any_source or proc_null.
  int32_t tag = 0;
  int32_t request = no_request;
  union {
    int64_t bytes = 0;
    double seconds;
    uint64_t window;
    int64_t destination;
    int64_t level;
    int64_t copies;
  };

  TI_INLINE static Instruction selecting(Op op, const semantics::Selection& requests) {
    return {.op = op,
            .which = requests.which,
            .peer = requests.key.source,
            .tag = requests.key.tag,
            .request = requests.number,
            .destination = requests.key.destination};
  }
  semantics::Selection selection() const {
    return {which, request, {peer, static_cast<Rank>(destination), tag}};
  }
};

// A collective with pages yet to be planned. It outlives its action, so it has copies.
struct UnfinishedMeeting {
  Action collective;
  std::shared_ptr<const Lists> lists;
  uint64_t number = 0;
  int64_t next_page = 0;
};

// The instructions of one action that have yet to run, and what all its posts have in common.
struct Program {
  uint64_t context = 0;
  // Basic TI codes that must agree with the partner's, or -1.
  int8_t send_type = -1;
  int8_t recv_type = -1;
  uint16_t internal_traits = trait::internal;  // Of the library's own sends.
  uint32_t next = 0;
  std::vector<Instruction> instructions;
  std::unique_ptr<UnfinishedMeeting> meeting;

  TI_INLINE void put(const Instruction& instruction) { instructions.emplace_back() = instruction; }
};

}  // namespace ti::engine
