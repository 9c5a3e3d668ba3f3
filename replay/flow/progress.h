// An MPI library runs only when it is called. So a rendezvous stops at each point where it needs a rank that
// is computing, and so does a nonblocking collective. Both go on once that rank *attends*: it waits or polls
// in MPI, or has ended. Calls that only post something do not look at the network.
#pragma once

#include <vector>

#include "replay/engine/lanes.h"

namespace ti::flow {

class Progress {
 public:
  // A send or a background lane, whichever is not null.
  struct Stalled {
    engine::Post* send = nullptr;
    engine::Lane* lane = nullptr;
    double not_before = 0;  // A rank that only looks finds nothing earlier than this.
  };

  Progress(const Settings& settings, engine::Lanes& lanes) : lanes_(lanes) {
    if (settings.network.driver != Driver::offloaded ||
        (settings.within_host && settings.within_host->driver != Driver::offloaded))
      ranks_.resize(lanes.end());
  }

  bool in_use() const { return !ranks_.empty(); }

  bool attends(Rank rank) const {
    const engine::RankState& lane = lanes_.of(rank);
    return lane.settling || lane.stage == engine::RankState::Stage::ended ||
           ranks_[rank].polls == Polls::during_this_compute;
  }
  bool has_attended_since(Rank rank, double time) const { return ranks_[rank].last_attended >= time; }

  void stall(Rank rank, const Stalled& what) {
    auto index = static_cast<uint32_t>(entries_.size());
    if (unused_ == engine::absent)
      entries_.emplace_back();
    else
      index = std::exchange(unused_, entries_[unused_].next);
    entries_[index] = {what};
    State& state = ranks_[rank];
    (state.first == engine::absent ? state.first : entries_[state.last].next) = index;
    state.last = index;
  }

  // The rank looks at the network `now`, and `stays` if it then blocks. `resume` is given what can go on.
  template <class Resume>
  void attend(Rank rank, double now, bool stays, Resume resume) {
    ranks_[rank].last_attended = now;
    for (uint32_t index = std::exchange(ranks_[rank].first, engine::absent); index != engine::absent;) {
      Entry entry = entries_[index];
      entries_[index].next = std::exchange(unused_, index);
      index = entry.next;
      stays || entry.what.not_before <= now ? resume(entry.what) : stall(rank, entry.what);
    }
  }

  // A recording has a run of failed polls as one action, followed by all the compute that lay between them.
  void polls_throughout_next_compute(Rank rank) { ranks_[rank].polls = Polls::during_next_compute; }
  // Whether it polls meanwhile.
  bool begins_compute(Rank rank) {
    Polls& polls = ranks_[rank].polls;
    polls = polls == Polls::during_next_compute ? Polls::during_this_compute : Polls::no;
    return polls != Polls::no;
  }
  void woke(Rank rank) { ranks_[rank].polls = Polls::no; }

 private:
  enum class Polls : uint8_t { no, during_next_compute, during_this_compute };

  struct Entry {
    Stalled what;
    uint32_t next = engine::absent;
  };
  struct State {
    double last_attended = -1;
    uint32_t first = engine::absent;  // Of what waits for it, in order.
    uint32_t last = engine::absent;
    Polls polls = Polls::no;
  };

  engine::Lanes& lanes_;
  std::vector<State> ranks_;
  std::vector<Entry> entries_;
  uint32_t unused_ = engine::absent;
};

}  // namespace ti::flow
