// Runs lanes on a network model, which derives from this class and provides:
//
//   bool delay(Lane&, Activity, double until)   let time pass
//   bool compute(Lane&, double seconds)         the same, on a core that other ranks may share
//   bool in_turn(Lane&, bool for_wildcard)      hold the lane until no earlier event can happen anywhere
//   bool send(Lane&, Post*)                     start a post, complete it in time, and let go of it
//   void recv(Post*), void one_sided(Lane&, Post*)
//   bool absorbs, void absorb(Lane&, Post&)     delay a received message by the receiver's own limits
//   int64_t& failed_tests(RankState&)
//
// Each bool is false if the lane has to stop; the model then runs it again later.
#pragma once

#include <algorithm>
#include <cmath>

#include "replay/engine/ranks.h"

namespace ti::engine {

template <class Network>
class Executor : public Ranks {
 public:
  using Ranks::Ranks;

 protected:
  // Until the lane stops or ends.
  void run(Lane& lane) {
    do {
      while (lane.next < lane.program.primitives.size())
        if (!execute(lane, lane.program.primitives[lane.next++])) return;
      if (lane.background) return retire(static_cast<BackgroundLane&>(lane));
    } while (fetch(static_cast<RankState&>(lane)));
  }

 private:
  Network& network() { return static_cast<Network&>(*this); }

  static bool again(Lane& lane) {
    --lane.next;
    return false;
  }

  bool execute(Lane& lane, const Primitive& primitive) {
    switch (primitive.op) {
      case Op::compute: return network().compute(lane, primitive.seconds);
      case Op::overhead: return network().delay(lane, Activity::overhead, lane.clock + primitive.seconds);
      case Op::send: return post_send(lane, primitive);
      case Op::recv: return post_recv(lane, primitive);
      case Op::settle: return settle(lane);
      case Op::await_posted: lane.posted.drain([&](Post* post) { await(lane, post); }); return true;
      case Op::await_oldest:
      case Op::await_request:
      case Op::await_key:
      case Op::await_newest:
      case Op::await_all:
      case Op::await_last:
      case Op::await_window: await_requests(lane, primitive); return true;
      default: return execute_rare(lane, primitive);
    }
  }

  [[gnu::noinline]] bool execute_rare(Lane& lane, const Primitive& primitive) {
    RankState& rank = state_of(lane.rank);
    switch (primitive.op) {
      case Op::sleep: return network().delay(lane, Activity::sleep, lane.clock + primitive.seconds);
      case Op::probe:
        if ((primitive.traits & trait::instant) != 0) rank.rare().polling_since = lane.clock;
        return post_recv(lane, primitive);
      case Op::poll: return finish_polling(rank);
      case Op::put:
      case Op::get:
        if (Post* post = begin_post(lane, primitive)) network().one_sided(lane, post);
        return true;
      case Op::test_key:
      case Op::test_newest: return begin_test(rank, primitive);
      case Op::look: return end_test(rank);
      case Op::release: release(rank, primitive.number); return true;
      case Op::spawn: run(spawn(lane, primitive)); return true;
      case Op::mark_init: mark_init(rank); return true;
      default: mark_phase(rank, primitive.number); return true;
    }
  }

  // Null if the post has no peer, and so is complete already.
  Post* begin_post(Lane& lane, const Primitive& primitive) {
    Post* post = make_post(lane, primitive);
    bool has_peer = primitive.peer != proc_null;
    if (!has_peer || post->is(trait::detached)) complete(post, lane.clock);
    keep(lane, post, primitive);
    if (has_peer) return post;
    let_go(post);
    return nullptr;
  }

  bool post_send(Lane& lane, const Primitive& primitive) {
    Post* post = begin_post(lane, primitive);
    return post == nullptr || network().send(lane, post);
  }

  bool post_recv(Lane& lane, const Primitive& primitive) {
    if ((primitive.peer == any_source || primitive.tag == any_tag) && !network().in_turn(lane, true))
      return again(lane);
    if (Post* post = begin_post(lane, primitive)) network().recv(post);
    return true;
  }

  // A lane takes its messages in the order that they end, and pays for each before it turns to the next.
  bool settle(Lane& lane) {
    if (lane.outstanding != 0) {
      lane.asleep = true;
      return again(lane);
    }
    ended_.clear();
    lane.awaited.drain([&](Post* post) {
      if (post->is(trait::acknowledged)) {
        post->done += post->latency;
        post->latency *= 2;
      }
      ended_.push_back(post);
    });
    if (ended_.size() > 1 && (Network::absorbs || costs_.has_overheads())) sort_by_end();

    double time = lane.clock;
    Post* cause = nullptr;
    for (Post* post : ended_) {
      bool received = post->is(trait::costs_receiver);
      if (Network::absorbs && received) network().absorb(lane, *post);
      if (post->done > time) {
        time = post->done;
        cause = post;
      }
      if (received && costs_.has_overheads()) time += recv_overhead(*post);
    }
    if (cause != nullptr) spend_blocked(lane, *cause);
    for (Post* post : ended_) {
      if (observer_ != nullptr) report_delivered(lane, *post, time);
      let_go(post);
    }
    return network().delay(lane, Activity::overhead, time);
  }

  double recv_overhead(const Post& recv) const {
    return costs_.recv_overhead(recv.destination, recv.sender, recv.bytes, recv.is(trait::detached));
  }

  // Posts that end together keep the program's order.
  void sort_by_end() {
    constexpr size_t few = 32;
    if (ended_.size() > few) return sort_many_by_end();
    for (size_t i = 1; i < ended_.size(); ++i) {
      Post* post = ended_[i];
      size_t j = i;
      for (; j > 0 && ended_[j - 1]->done > post->done; --j) ended_[j] = ended_[j - 1];
      ended_[j] = post;
    }
  }

  [[gnu::noinline]] void sort_many_by_end() {
    std::vector<std::pair<double, size_t>> keys(ended_.size());
    for (size_t i = 0; i < keys.size(); ++i) keys[i] = {ended_[i]->done, i};
    std::sort(keys.begin(), keys.end());
    std::vector<Post*> unsorted = ended_;
    for (size_t i = 0; i < keys.size(); ++i) ended_[i] = unsorted[keys[i].second];
  }

  // SimGrid's poll looks after 1, 2, 3… periods, so it sees the message at the end of a round.
  bool finish_polling(RankState& rank) {
    double period = settings_.iprobe_seconds;
    if (period <= 0) return true;
    double since = rank.rare().polling_since;
    double periods = std::max(1.0, std::ceil((rank.clock - since) / period));
    if (settings_.grow_injected_times) {
      double rounds = std::ceil((std::sqrt(8 * periods + 1) - 1) / 2);
      periods = rounds * (rounds + 1) / 2;
    }
    return network().delay(rank, Activity::overhead, since + periods * period);
  }

  bool begin_test(RankState& rank, const Primitive& primitive) {
    Post* post = take_keyed(rank, primitive);
    if (post == nullptr || post->is(trait::placeholder)) {
      if (post != nullptr) let_go(post);
      ++rank.next;
      return true;
    }
    rank.rare().tested = post;
    auto periods = static_cast<double>(network().failed_tests(rank) + 1);
    return network().delay(rank, Activity::overhead,
                           rank.clock + costs_.sleep(periods * settings_.test_seconds));
  }

  bool end_test(RankState& rank) {
    if (!network().in_turn(rank, false)) return again(rank);
    Post* post = rank.rare().tested;
    rank.keyed.push(post);
    // Where ranks run side by side, one that ends at this very instant may or may not be known yet.
    bool ended =
        post->is(trait::complete) &&
        (Network::absorbs ? post->done < rank.clock || post->done == post->posted : post->done <= rank.clock);
    int64_t& failures = network().failed_tests(rank);
    failures = ended || !settings_.grow_injected_times ? 0 : failures + 1;
    if (!ended) return true;

    double time = rank.clock + (post->is(trait::costs_receiver) ? recv_overhead(*post) : 0);
    if (observer_ != nullptr) report_delivered(rank, *post, time);
    post->traits = (post->traits & ~trait::costs_receiver) | trait::placeholder;
    return network().delay(rank, Activity::overhead, time);
  }

  std::vector<Post*> ended_;
};

}  // namespace ti::engine
