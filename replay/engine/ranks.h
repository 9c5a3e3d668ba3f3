// The state of some ranks, and all that they do which is the same on every network model: keeping requests,
// matching, and accounting for time.
#pragma once

#include <deque>
#include <vector>

#include "replay/engine/lowering.h"
#include "replay/engine/prefetch.h"
#include "replay/engine/rank_state.h"

namespace ti::engine {

class Ranks {
 public:
  // Ranks `first` to `end` - 1.
  Ranks(const Job& job, Rank first, Rank end);

  virtual ~Ranks() = default;

  // Once nothing can run any more.
  Tally conclude();

 protected:
  // The two stages of fetching what a lane needs to run.
  void expect_soon(const Lane* lane) const {
    prefetch<sizeof(RankState)>(lane);
    // Its rank is in what has yet to be fetched.
    size_t index =
        (reinterpret_cast<uintptr_t>(lane) - reinterpret_cast<uintptr_t>(ranks_.data())) / sizeof(RankState);
    if (index < ranks_.size()) reader_->expect_soon(first_ + static_cast<Rank>(index));
  }
  void expect_next(const Lane* lane) const {
    constexpr uint32_t most_posts = 12;
    for (uint32_t i = 0; i < std::min(lane->awaited.size(), most_posts); ++i)
      prefetch<sizeof(Post)>(lane->awaited[i]);
    if (!lane->background)
      if (const Post* early = static_cast<const RankState*>(lane)->sends_to_it.front()) prefetch(early);
    if (!lane->program.primitives.empty()) prefetch(&lane->program.primitives[0]);
    reader_->expect_next(lane->rank);
  }
  // Fewer ranks stay in the cache by themselves.
  bool worth_prefetching() const { return ranks_.size() > 1024; }

  // How long after a send is posted a probe sees it.
  virtual double latency_of(const Post& send) = 0;

  RankState& state_of(Rank rank) { return ranks_[rank - first_]; }
  bool is_mine(Rank rank) const { return rank >= first_ && rank < end_; }

  // The rank's next action, valid until the next call; null if it has no more, or ends with a program.
  TI_INLINE const Action* fetch(RankState& rank) {
    if (observer_ != nullptr || rank.stage != RankState::Stage::running || --until_progress_ == 0)
      return fetch_slowly(rank);
    return reader_->next(rank.rank, action_) ? begin_action(rank, action_) : begin_ending(rank);
  }

  Post* make_post(Lane& lane, const Primitive& primitive);
  void keep(Lane& lane, Post* post, const Primitive& primitive);
  TI_INLINE void await(Lane& lane, Post* post) {
    lane.awaited.push_back(post);
    if (post->is(trait::complete)) return;
    post->waiter = &lane;
    ++lane.outstanding;
  }
  void await_if_any(Lane& lane, Post* post) {
    if (post != nullptr) await(lane, post);
  }
  void await_all(RankState& rank);
  void await_last_of_each_key(RankState& rank);
  void await_window(RankState& rank, const Primitive& primitive);
  static Post* take_numbered(RankState& rank, int32_t number) {
    return static_cast<size_t>(number) < rank.numbered.size() ? std::exchange(rank.numbered[number], nullptr)
                                                              : nullptr;
  }
  TI_INLINE static Post* take_keyed(RankState& rank, const Primitive& primitive) {
    return rank.keyed.remove_first([&](const Post& post) {
      return post.source == primitive.peer && post.destination == primitive.number &&
             post.tag == primitive.tag;
    });
  }
  static Post* take_newest(RankState& rank) {
    return rank.keyed.remove_first([](const Post& post) { return post.next_owned == nullptr; });
  }

  // `time` may lie ahead.
  TI_INLINE void complete(Post* post, double time) {
    post->done = time;
    post->traits |= trait::complete;
    Lane* lane = post->waiter;
    if (lane != nullptr && --lane->outstanding == 0 && lane->settling) runnable_.push_back(lane);
  }
  TI_INLINE void let_go(Post* post) {
    if (--post->holders != 0) return;
    if (observer_ != nullptr) report_unclaimed(*post);
    pool_.give_back(post);
  }

  // The oldest receive that `send` matches, or null once the send is queued. Probes on the way complete.
  Post* match_send(Post* send);
  // The oldest send that `recv` matches, or null once the receive is queued or, if a probe, complete.
  Post* match_recv(Post* recv);

  // Moves the lane's clock on.
  TI_INLINE void spend(Lane& lane, Activity activity, double until) {
    if (until <= lane.clock) return;
    if (!lane.background) {
      TimeSplit& split = static_cast<RankState&>(lane).split;
      (activity == Activity::overhead ? split.transfer : split.compute) += until - lane.clock;
    }
    if (observer_ != nullptr) report_segment(lane, activity, until, nullptr);
    lane.clock = until;
  }
  void spend_blocked(Lane& lane, Post& cause);

  Lane& spawn(Lane& parent, const Primitive& primitive);
  void retire(BackgroundLane& lane);
  void mark_init(RankState& rank);
  void mark_phase(RankState& rank, std::optional<int32_t> level);

  // In reporting.cpp.
  void report_posted(Lane& lane, Post& post);
  void report_matched(Post& send, Post& recv);
  void report_segment(Lane& lane, Activity activity, double until, Post* cause);
  void report_delivered(Lane& lane, Post& post, double time);
  void report_unclaimed(Post& post);

  const Job& job_;
  const Settings& settings_;
  Observer* observer_;
  Costs costs_;
  Rank first_;
  Rank end_;
  Tally tally_;
  PostPool pool_;
  std::vector<RankState> ranks_;
  std::vector<Lane*> runnable_;
  Lowering lowering_;

 private:
  static const Action* begin_action(RankState& rank, const Action& action) {
    ++rank.actions;
    rank.site = action.site;
    rank.line = static_cast<uint32_t>(action.line);
    return &action;
  }
  const Action* fetch_slowly(RankState& rank);
  const Action* begin_ending(RankState& rank);
  const Action& observed_action(Rank rank) const { return observed_actions_[rank - first_]; }
  void keep_numbered(RankState& rank, Post* post, int32_t number);
  void pair(Post& send, Post& recv);
  void complete_probe(Post* probe, Post& send);
  Endpoint endpoint_of(Lane& lane) const;

  // In conclusion.cpp.
  void refuse_mismatch(const Post& send, const Post& recv);
  void add_to_tally(RankState& rank);
  void add_stuck(RankState& rank, Reader& reader);
  void add_needs(StuckRank& stuck, const Lane& lane);
  void add_unmatched(RankState& rank);
  std::string where(const Post& post) const;

  std::unique_ptr<Reader> reader_;
  Action action_;
  std::vector<Action> observed_actions_;  // Each rank's latest, if there is an observer.
  std::deque<BackgroundLane> background_lanes_;
  std::vector<BackgroundLane*> idle_lanes_;
  Track next_track_;
  uint32_t until_progress_;
};

TI_INLINE Post* Ranks::make_post(Lane& lane, const Primitive& primitive) {
  bool is_send = (primitive.traits & trait::is_send) != 0;
  Post* post = pool_.take();
  post->context = lane.program.context;
  post->source = is_send ? lane.rank : primitive.peer;
  post->destination = is_send ? primitive.peer : lane.rank;
  post->tag = primitive.tag;
  post->waiter = nullptr;
  post->bytes = primitive.bytes;
  post->traits = primitive.traits;
  post->type = is_send ? lane.program.send_type : lane.program.recv_type;
  post->holders = 2;
  post->posted = lane.clock;
  post->partner = nullptr;
  post->site = lane.site;
  post->line = lane.line;
  if (observer_ != nullptr) report_posted(lane, *post);
  return post;
}

TI_INLINE void Ranks::keep(Lane& lane, Post* post, const Primitive& primitive) {
  switch (primitive.keep) {
    case Keep::lane: return lane.posted.push(post);
    case Keep::awaited: return await(lane, post);
    case Keep::keyed: return state_of(lane.rank).keyed.push(post);
    case Keep::window: return state_of(lane.rank).rare().one_sided.push(post);
    case Keep::nowhere: return let_go(post);
    case Keep::numbered: return keep_numbered(state_of(lane.rank), post, primitive.number);
  }
}

TI_INLINE void Ranks::pair(Post& send, Post& recv) {
  if (!recv.is(trait::internal) && ((send.bytes > recv.bytes && !recv.is(trait::any_size)) ||
                                    (send.type != recv.type && (send.type | recv.type) >= 0)))
    refuse_mismatch(send, recv);
  if (observer_ != nullptr) report_matched(send, recv);
  recv.bytes = send.bytes;
  recv.sender = send.source;
  recv.traits |= trait::costs_receiver | (send.traits & trait::detached);
}

TI_INLINE Post* Ranks::match_send(Post* send) {
  RankState& receiver = state_of(send->destination);
  while (Post* recv = receiver.receives.take(*send)) {
    if (!recv->is(trait::probe)) {
      pair(*send, *recv);
      return recv;
    }
    complete_probe(recv, *send);
  }
  receiver.sends_to_it.push(send);
  return nullptr;
}

TI_INLINE Post* Ranks::match_recv(Post* recv) {
  RankState& receiver = state_of(recv->destination);
  bool probing = recv->is(trait::probe);
  Post* send = probing ? receiver.sends_to_it.find(*recv) : receiver.sends_to_it.take(*recv);
  if (send == nullptr) {
    receiver.receives.push(recv);
  } else if (probing) {
    complete_probe(recv, *send);
    return nullptr;
  } else {
    pair(*send, *recv);
  }
  return send;
}

TI_INLINE void Ranks::spend_blocked(Lane& lane, Post& cause) {
  if (!lane.background) {
    TimeSplit& split = static_cast<RankState&>(lane).split;
    double ready = std::clamp(cause.ready, lane.clock, cause.done);
    split.waiting += ready - lane.clock;
    split.transfer += cause.done - ready;
  }
  if (observer_ != nullptr) report_segment(lane, Activity::blocked, cause.done, &cause);
  lane.clock = cause.done;
}

}  // namespace ti::engine
