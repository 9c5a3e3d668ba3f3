#pragma once

#include <map>
#include <memory>

#include "replay/engine/match_queue.h"
#include "replay/replay.h"

namespace ti::engine {

// One sequence of primitives with its own clock: a rank's program, or one of its non-blocking collectives.
struct Lane {
  double clock = 0;
  Program program;
  uint32_t next = 0;         // Index into the program.
  uint32_t outstanding = 0;  // Awaited posts that are not complete.
  OwnedPosts posted;
  OwnedPosts awaited;
  Rank rank = 0;
  bool background = false;
  bool asleep = false;                    // Until `outstanding` falls to 0.
  bool in_turn = false;                   // LogGP: every rank has reached this lane's clock.
  Activity activity = Activity::blocked;  // What it is suspended in.
  uint16_t sends_ahead = 0;               // LogGP: eager sends since it last had to receive.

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

// What few programs use, kept apart so that a million ranks stay small.
struct RareRankState {
  OwnedPosts one_sided;
  Post* tested = nullptr;
  int64_t failed_tests = 0;
  double polling_since = 0;

  std::optional<int32_t> phase;
  TimeSplit split_before_phase;
  std::map<int32_t, TimeSplit> phases;
};

struct RankState : Lane {
  MatchQueue sends_to_it;
  MatchQueue receives;
  OwnedPosts keyed;
  std::vector<Post*> numbered;
  TimeSplit split;
  double origin = 0;
  uint64_t actions = 0;  // Begun so far.
  enum class Stage : uint8_t { running, ending, ended } stage = Stage::running;
  bool takes_turns = false;  // LogGP: messages to it are matched in time order.
  Action action;             // The latest.
  std::unique_ptr<RareRankState> rare_state;

  RareRankState& rare() {
    if (rare_state == nullptr) rare_state = std::make_unique<RareRankState>();
    return *rare_state;
  }
};

}  // namespace ti::engine
