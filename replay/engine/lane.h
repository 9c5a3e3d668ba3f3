// The state of a rank. A *lane* is one sequence of instructions with its own clock: a rank's program, or one
// of the calls that run beside it.
#pragma once

#include <map>
#include <memory>

#include "replay/engine/instruction.h"
#include "replay/engine/post.h"
#include "replay/engine/small_vector.h"
#include "replay/replay.h"
#include "semantics/matching.h"
#include "semantics/requests.h"

namespace ti::engine {

// Ranks are visited cold, so the fields are in the order that keeps a visit to few cache lines.
struct Lane {
  double clock = 0;
  double weight = 1;                 // How many times all that it does counts: repeats.h.
  semantics::KeptList<Post> posted;  // With Keep::call.
  const Site* site = nullptr;        // Of the action at hand.
  uint32_t line = 0;
  uint32_t outstanding = 0;  // Awaited posts that are not complete.
  Rank rank = 0;
  uint32_t number = 0;  // Among the lanes of its part, from 0, for a model's own tables.
  bool background = false;
  bool settling = false;                  // It stopped in Op::settle, to wake when nothing is outstanding.
  Activity activity = Activity::blocked;  // What it has stopped in.
  Program program;
  SmallVector<Post*, 13> awaited;  // Not a list, so that all can be fetched at once.

  uint64_t times() const { return static_cast<int64_t>(weight); }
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
  // RankState::actions as of its latest blocking call that returned while the rank had other threads.
  uint64_t threaded_call = UINT64_MAX;
  Post* under_test = nullptr;
  Backoff backoff;
  uint32_t polling_rounds = 0;
  double polling_since = 0;

  std::optional<int32_t> phase;
  TimeSplit split_before_phase;
  std::map<int32_t, TimeSplit> phases;
};

struct alignas(64) RankState : Lane {
  enum class Stage : uint8_t { running, ending, ended };

  semantics::MatchQueue<Post> sends_to_it;
  semantics::MatchQueue<Post> receives;
  uint64_t actions = 0;  // Begun so far.
  Stage stage = Stage::running;
  bool finalized = false;
  TimeSplit split;
  semantics::Requests<Post> requests;
  std::unique_ptr<RareRankState> rare_state;

  RareRankState& rare() {
    if (rare_state == nullptr) rare_state = std::make_unique<RareRankState>();
    return *rare_state;
  }

  bool blocks_one_thread() const {
    return settling && rare_state != nullptr && rare_state->threaded_call == actions;
  }

  // The number of the action at hand, from 0.
  uint64_t action() const { return std::max<uint64_t>(actions, 1) - 1; }
};

}  // namespace ti::engine
