#pragma once

#include <map>
#include <memory>

#include "replay/engine/match_queue.h"
#include "replay/engine/small_vector.h"
#include "replay/replay.h"

namespace ti::engine {

// One sequence of primitives with its own clock: a rank's program, or one of its non-blocking collectives.
// Ranks are visited cold, so the fields are in the order that keeps a visit to few cache lines.
struct Lane {
  double clock = 0;
  OwnedPosts posted;
  const Site* site = nullptr;  // Of the action at hand.
  uint32_t line = 0;
  uint32_t outstanding = 0;  // Awaited posts that are not complete.
  Rank rank = 0;
  bool background : 1 = false;
  bool in_turn : 1 = false;               // LogGP: every rank has reached its clock.
  bool settling = false;                  // It stopped in Op::settle, to wake when nothing is outstanding.
  Activity activity = Activity::blocked;  // Flow: what it is suspended in.
  uint8_t sends_ahead = 0;                // LogGP: eager sends since it last had to receive.
  Program program;
  SmallVector<Post*, 13> awaited;  // Not a list, so that all can be fetched at once.

  // LogGP: when its interface can next send, and the busy stretch of its receiving side.
  double send_free = 0;
  double receive_from = 0;
  double receive_until = 0;
};

struct BackgroundLane : Lane {
  Endpoint call;  // On the lane's own track.
  const Communicator* comm = nullptr;
  Post* request = nullptr;
};

// How many of SimGrid's tests and polls have failed in a row. Each failure makes the next one longer.
struct Backoff {
  int64_t tests = 0;
  int64_t polls = 0;
};

// What few programs use, kept apart so that a million ranks stay small.
struct RareRankState {
  double origin = 0;
  OwnedPosts one_sided;
  Post* tested = nullptr;
  Backoff backoff;
  uint32_t polling_rounds = 0;
  double polling_since = 0;

  std::optional<int32_t> phase;
  TimeSplit split_before_phase;
  std::map<int32_t, TimeSplit> phases;
};

struct alignas(64) RankState : Lane {
  enum class Stage : uint8_t { running, ending, ended };

  MatchQueue sends_to_it;
  MatchQueue receives;
  uint64_t actions = 0;  // Begun so far.
  Stage stage = Stage::running;
  bool takes_turns = false;  // LogGP: messages to it are matched in time order.
  OwnedPosts keyed;
  TimeSplit split;
  std::vector<Post*> numbered;
  std::unique_ptr<RareRankState> rare_state;

  RareRankState& rare() {
    if (rare_state == nullptr) rare_state = std::make_unique<RareRankState>();
    return *rare_state;
  }
};

}  // namespace ti::engine
