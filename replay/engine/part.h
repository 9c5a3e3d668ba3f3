// A *part* is a block of ranks that one thread replays, with all that is the same on every network model. A
// model derives from it, and adds what `Model` lists. The engine is functions over such a model: executor.h
// runs lanes, and messages.h takes a message through its protocol.
#pragma once

#include <concepts>

#include "replay/compute_rule.h"
#include "replay/engine/feed.h"
#include "replay/engine/lanes.h"
#include "replay/engine/locks.h"
#include "replay/engine/posts.h"
#include "replay/engine/tally.h"
#include "replay/node/nodes.h"
#include "replay/protocol.h"

namespace ti::engine {

struct PlannedExchange {
  const Communicator* comm;
  Exchange sends;
};

struct Part {
  // Ranks `first` to `end` - 1, all runnable.
  Part(const Job& job, Rank first, Rank end);

  // The two stages of fetching into the cache what a lane needs to run.
  void expect_soon(const Lane* lane) {
    prefetch<sizeof(RankState)>(lane);
    // Reading lane->rank would stall on the very fetch that has just begun, so the rank comes from the
    // address.
    size_t index = (reinterpret_cast<uintptr_t>(lane) - reinterpret_cast<uintptr_t>(lanes.ranks().data())) /
                   sizeof(RankState);
    if (index < lanes.ranks().size()) feed.reader().expect_soon(lanes.first() + static_cast<Rank>(index));
  }
  void expect_next(const Lane* lane) const {
    constexpr uint32_t most_posts = 12;
    for (uint32_t i = 0; i < std::min(lane->awaited.size(), most_posts); ++i)
      prefetch<sizeof(Post)>(lane->awaited[i]);
    if (!lane->background)
      if (const Post* early = static_cast<const RankState*>(lane)->sends_to_it.front()) prefetch(early);
    if (!lane->program.instructions.empty()) prefetch(&lane->program.instructions[0]);
    feed.reader().expect_next(lane->rank);
  }

  const Job& job;
  const Settings& settings;
  const bool recorded;           // Else it is SimGrid's text.
  const bool worth_prefetching;  // Few ranks stay in the cache by themselves.
  std::unique_ptr<Reporter> reporter;
  Repeats repeats;
  Feed feed;
  Lanes lanes;
  Posts posts;
  ComputeRule compute_rule;
  semantics::Lowering lowering;
  Tally tally;
  Locks locks;
  std::shared_ptr<const Lists> latest_lists;  // Of an unfinished meeting. Other ranks often have the same.
  std::map<std::pair<uint64_t, Rank>, PlannedExchange> exchanges;  // By context, until they are posted.
  Backoff shared_backoff;
  bool has_threads = false;  // Some rank has made a call that blocks only its own thread.
  Protocols protocols;
};

// Each bool is false if the lane has to stop. The model then puts it among the runnable ones later.
template <class M>
concept Model =
    std::derived_from<M, Part> && requires(M model, Lane& lane, Post* post, Rank rank, double time) {
      // The network.
      // The latency of the route from one rank to another, before a protocol's factors.
      { model.latency(rank, rank) } -> std::same_as<double>;
      // The lane has posted a message, which may take a place in its queue.
      model.reserve(lane, *post);
      // Moves the post's bytes from its `ready` on, after its `latency`. Sets its `wire`, and calls arrive(),
      // at once or when the time has come.
      model.carry(post, Protocols::Size());
      // When the lane can have a message that has arrived.
      { model.take_in(lane, *post) } -> std::same_as<double>;
      { M::limits_receivers } -> std::convertible_to<bool>;

      // The order in which things happen. If it is not that of time, a lane may be far ahead of others.
      { M::in_time_order } -> std::convertible_to<bool>;
      // Lets time pass: until then, or for so many seconds of compute.
      { model.delay(lane, Activity::overhead, time) } -> std::same_as<bool>;
      { model.compute(lane, time) } -> std::same_as<bool>;
      // Takes the bytes through the host's memory, which needs that time if no other rank does the same.
      { model.use_memory(lane, int64_t{}, time) } -> std::same_as<bool>;
      // The lane has looked at the network so many times, without blocking.
      model.polled(lane, int64_t{});
      // Holds the lane until nothing earlier can happen anywhere. The flag says that it posts a wildcard.
      { model.in_turn(lane, true) } -> std::same_as<bool>;
      // Calls offer() or receive() with the post, now or in its turn, in the part that has its receiver.
      { model.send(lane, post) } -> std::same_as<bool>;
      model.recv(post);
      // The first lane has spawned the second. A model in time order also has exchange(lane, post), for an
      // Op::exchange.
      model.spawned(lane, lane);
    };

// Once nothing can run any more.
Tally conclude(Part& part);

// For the lane's call, in which each of `ranks` sends to all others at once, and which takes a flow for each
// pair of `groups`. Throws InputError if those cannot fit in memory.
void refuse_if_too_dense(const Part& part, const Lane& lane, Rank ranks, size_t groups);

// Throws ProgramFault for a message that its receive cannot take.
[[noreturn]] void refuse_mismatch(const Part& part, const Post& send, const Post& recv);

}  // namespace ti::engine
