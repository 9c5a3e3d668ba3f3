// A posted send, receive or other request, with its times.
#pragma once

#include "replay/engine/instruction.h"
#include "replay/observer.h"
#include "replay/settings.h"
#include "semantics/pending.h"

namespace ti::engine {

struct Lane;

struct alignas(64) Post : semantics::Pending {
  // What matching reads shares a cache line.
  Lane* waiter;
  int64_t bytes;
  uint16_t traits;
  int8_t type;
  uint8_t holders;  // Its owner and the network each let go in their own time.
  uint32_t line;

  double posted;
  double ready;  // These three as in Message.
  double latency;
  double wire;
  double done;     // When it is complete for its own rank.
  double arrival;  // Its message cannot arrive earlier, as far as the network has said.
  Post* partner;   // The receive that a send has matched.
  const Site* site;

  bool is(uint16_t bits) const { return (traits & bits) != 0; }
  bool is_complete_once_posted() const { return is(trait::detached) && !is(trait::streamed); }
};
static_assert(sizeof(Post) == 128);

// What a message within a host takes of the host's memory, as a share of its size. One that the caches hold
// still takes the way between them, and more so in a collective, where another core has just written all of
// it.
inline double share_in_memory(uint16_t traits, int64_t bytes, const Settings& settings) {
  if ((traits & trait::in_memory) != 0 || bytes > settings.cache_bytes) return 1;
  return (traits & trait::internal) != 0 ? 0.5 : 0.15;
}

// What an observer is told; only its replays pay for this.
struct ObservedPost : Post {
  Message message;
  bool reported;  // As delivered.
};

}  // namespace ti::engine
