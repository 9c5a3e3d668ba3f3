// Runs lanes on a network model, which derives from this class and provides:
//
//   bool delay(Lane&, Activity, double until)   let time pass
//   bool compute(Lane&, double seconds)         the same, on a core that other ranks may share
//   bool in_turn(Lane&, bool for_wildcard)      hold the lane until no earlier event can happen anywhere
//   bool send(Lane&, Post*)                     start a post, complete it in time, and let go of it
//   void recv(Post*), void one_sided(Lane&, Post*)
//   bool absorbs, void absorb(Lane&, Post&)     delay a received message by the receiver's own limits
//   Backoff& backoff(RankState&)
//
// Each bool is false if the lane has to stop; the model then runs it again later.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "replay/engine/lowering_messages.h"
#include "replay/engine/ranks.h"

namespace ti::engine {

template <class Network>
class Executor : public Ranks {
 public:
  using Ranks::Ranks;

 protected:
  // Until the lane stops or ends.
  void run(Lane& lane) {
    if (std::exchange(lane.settling, false) && !settle(lane)) return;
    if (!lane.program.primitives.empty() && !resume(lane)) return;
    if (lane.background) return retire(static_cast<BackgroundLane&>(lane));
    auto& rank = static_cast<RankState&>(lane);
    while (rank.stage != RankState::Stage::ended) {
      if (const Action* action = fetch(rank)) {
        Runner runner{*this, lane};
        lowering_.lower(rank.rank, *action, lane.program, runner);
        if (runner.stopped) return;
      }
      if (!lane.program.primitives.empty() && !resume(lane)) return;
    }
  }

 private:
  // The sink that runs primitives as they are lowered.
  struct Runner {
    Executor& executor;
    Lane& lane;
    bool stopped = false;

    TI_INLINE void put(const Primitive& primitive) {
      stopped = stopped || executor.must_wait_its_turn(lane, primitive);
      if (stopped)
        lane.program.put(primitive);
      else
        stopped = !executor.execute(lane, primitive);
    }
  };

  Network& network() { return static_cast<Network&>(*this); }

  // Runs what is left of the lane's program. False if it stops.
  bool resume(Lane& lane) {
    Program& program = lane.program;
    while (program.next < program.primitives.size())
      if (must_wait_its_turn(lane, program.primitives[program.next]) ||
          !execute(lane, program.primitives[program.next++]))
        return false;
    program.next = 0;
    program.primitives.clear();
    if (program.primitives.capacity() > most_primitives_kept) program.primitives.shrink_to_fit();
    return true;
  }

  // What a wildcard or a test finds depends on when it looks.
  TI_INLINE bool must_wait_its_turn(Lane& lane, const Primitive& primitive) {
    bool matches = primitive.op == Op::recv || primitive.op == Op::probe || primitive.op == Op::poll_look;
    bool wildcard = matches && (primitive.peer == any_source || primitive.tag == any_tag);
    bool looks = primitive.op == Op::look || primitive.op == Op::poll_look;
    return (wildcard || looks) && !network().in_turn(lane, wildcard);
  }

  TI_INLINE bool execute(Lane& lane, const Primitive& primitive) {
    switch (primitive.op) {
      case Op::compute: return network().compute(lane, primitive.seconds);
      case Op::overhead: return network().delay(lane, Activity::overhead, lane.clock + primitive.seconds);
      case Op::send: {
        Post* post = begin_post(lane, primitive);
        return post == nullptr || network().send(lane, post);
      }
      case Op::recv:
        if (Post* post = begin_post(lane, primitive)) network().recv(post);
        return true;
      case Op::settle: return settle(lane);
      case Op::await_posted: lane.posted.drain([&](Post* post) { await(lane, post); }); return true;
      case Op::await_oldest: await_if_any(lane, lane.posted.pop()); return true;
      case Op::await_request: await_if_any(lane, take_numbered(rank_of(lane), primitive.number)); return true;
      case Op::await_key: await_if_any(lane, take_keyed(rank_of(lane), primitive)); return true;
      case Op::await_all: await_all(rank_of(lane)); return true;
      default: return execute_rare(lane, primitive);
    }
  }

  // For the primitives that only a rank's own lane runs.
  static RankState& rank_of(Lane& lane) { return static_cast<RankState&>(lane); }

  [[gnu::noinline]] bool execute_rare(Lane& lane, Primitive primitive) {
    RankState& rank = state_of(lane.rank);
    switch (primitive.op) {
      case Op::sleep: return network().delay(lane, Activity::sleep, lane.clock + primitive.seconds);
      case Op::probe:
        if (Post* post = begin_post(lane, primitive)) network().recv(post);
        return true;
      case Op::await_newest: await_if_any(lane, take_newest(rank)); return true;
      case Op::await_last: await_last_of_each_key(rank); return true;
      case Op::await_window: await_window(rank, primitive); return true;
      case Op::poll_work: return poll_work(rank);
      case Op::poll_look: poll_look(rank, primitive); return true;
      case Op::poll_rest: return poll_rest(rank);
      case Op::put:
      case Op::get:
        if (Post* post = begin_post(lane, primitive)) network().one_sided(lane, post);
        return true;
      case Op::test_key:
      case Op::test_newest: return begin_test(rank, primitive);
      case Op::look: return end_test(rank);
      case Op::release:
        if (Post* post = take_numbered(rank, primitive.number)) let_go(post);
        return true;
      case Op::spawn: run(spawn(lane, primitive)); return true;
      case Op::mark_init: mark_init(rank); return true;
      default: mark_phase(rank, primitive.number); return true;
    }
  }

  // Null if the post has no peer, and so is complete already.
  TI_INLINE Post* begin_post(Lane& lane, const Primitive& primitive) {
    Post* post = make_post(lane, primitive);
    bool has_peer = primitive.peer != proc_null;
    if (!has_peer || post->is(trait::detached)) complete(post, lane.clock);
    keep(lane, post, primitive);
    if (has_peer) return post;
    let_go(post);
    return nullptr;
  }

  TI_INLINE bool settle(Lane& lane) {
    if (lane.outstanding != 0) {
      lane.settling = true;
      return false;
    }
    if (lane.awaited.empty()) return true;
    // A small send, mostly.
    if (lane.awaited.size() == 1 && lane.awaited[0]->is(trait::is_send) &&
        lane.awaited[0]->is(trait::detached)) {
      let_go(lane.awaited.pop_back());
      return true;
    }
    return take_messages(lane);
  }

  // A lane takes its messages in the order that they end, and pays for each before it turns to the next.
  bool take_messages(Lane& lane) {
    std::span<Post*> ended(lane.awaited.begin(), lane.awaited.end());
    lane.awaited.clear();
    for (Post* post : ended) prefetch<sizeof(Post)>(post);
    for (Post* post : ended) {
      if (!post->is(trait::acknowledged)) continue;
      post->done += post->latency;
      post->latency *= 2;
    }
    if (ended.size() > 1 && (Network::absorbs || costs_.has_overheads())) sort_by_end(ended);

    double time = lane.clock;
    Post* cause = nullptr;
    for (Post* post : ended) {
      bool received = post->is(trait::costs_receiver);
      if (Network::absorbs && received) network().absorb(lane, *post);
      if (post->done > time) {
        time = post->done;
        cause = post;
      }
      if (received && costs_.has_overheads()) time += recv_overhead(*post);
    }
    if (cause != nullptr) spend_blocked(lane, *cause);
    for (Post* post : ended) {
      if (observer_ != nullptr) report_delivered(lane, *post, time);
      let_go(post);
    }
    return network().delay(lane, Activity::overhead, time);
  }

  double recv_overhead(const Post& recv) const {
    return costs_.recv_overhead(recv.destination, recv.sender, recv.bytes, recv.is(trait::detached));
  }

  // Posts that end together keep the program's order.
  static void sort_by_end(std::span<Post*> ended) {
    constexpr size_t few = 32;
    if (ended.size() > few) return sort_many_by_end(ended);
    for (size_t i = 1; i < ended.size(); ++i) {
      Post* post = ended[i];
      size_t j = i;
      for (; j > 0 && ended[j - 1]->done > post->done; --j) ended[j] = ended[j - 1];
      ended[j] = post;
    }
  }

  // The root of a linear collective does this while all other ranks wait, on every thread. Dealing the posts
  // into as many stretches of time first leaves only a few in each to compare.
  [[gnu::noinline]] static void sort_many_by_end(std::span<Post*> ended) {
    using Key = std::pair<double, uint32_t>;
    std::vector<Post*> unsorted(ended.begin(), ended.end());
    std::vector<double> times(unsorted.size());
    std::ranges::transform(unsorted, times.begin(), &Post::done);
    auto [first, last] = std::ranges::minmax(times);
    double scale = static_cast<double>(times.size() - 1) / (last - first);
    auto stretch = [&, first = first](double time) {
      double place = (time - first) * scale;
      return place < static_cast<double>(times.size()) ? static_cast<size_t>(place) : times.size() - 1;
    };
    std::vector<uint32_t> next(times.size() + 1);
    for (double time : times) ++next[stretch(time) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    std::vector<Key> keys(times.size());
    for (uint32_t i = 0; i < times.size(); ++i) keys[next[stretch(times[i])]++] = {times[i], i};
    for (size_t i = 0, begin = 0; i < times.size(); begin = next[i++])
      if (next[i] - begin > 1) std::sort(keys.data() + begin, keys.data() + next[i]);
    for (size_t i = 0; i < keys.size(); ++i) ended[i] = unsorted[keys[i].second];
  }

  bool poll_work(RankState& rank) {
    double seconds = static_cast<double>(network().backoff(rank).polls + 1) * settings_.iprobe_seconds;
    return seconds <= 0 || network().compute(rank, seconds);
  }

  void poll_look(RankState& rank, const Primitive& primitive) {
    constexpr uint32_t most_rounds = 2000;
    const Post* send = rank.sends_to_it.find({rank.program.context, primitive.peer, primitive.tag});
    bool found = send != nullptr && send->posted <= rank.clock;
    int64_t& failures = network().backoff(rank).polls;
    failures = found || !settings_.grow_injected_times ? 0 : failures + 1;
    RareRankState& rare = rank.rare();
    if (!found && ++rare.polling_rounds < most_rounds) {
      rank.program.next -= 2;
      return;
    }
    if (found) rank.program.next += 3;
    rare.polling_rounds = 0;
    rare.polling_since = rank.clock;
  }

  // To the end of the round in which the message came. Rounds of k, k + 1… periods sum to a quadratic.
  bool poll_rest(RankState& rank) {
    auto skipped = static_cast<double>(std::exchange(network().backoff(rank).polls, 0));
    double period = settings_.iprobe_seconds;
    if (period <= 0) return true;
    double since = rank.rare().polling_since;
    double periods = std::max(1.0, std::ceil((rank.clock - since) / period));
    if (settings_.grow_injected_times) {
      double before = skipped * (skipped + 1) / 2;
      double rounds = std::ceil((std::sqrt(8 * (before + periods) + 1) - 1) / 2);
      periods = rounds * (rounds + 1) / 2 - before;
    }
    return network().delay(rank, Activity::overhead, since + periods * period);
  }

  bool begin_test(RankState& rank, const Primitive& primitive) {
    Post* post = primitive.op == Op::test_key ? take_keyed(rank, primitive) : take_newest(rank);
    if (post == nullptr || post->is(trait::placeholder)) {
      if (post != nullptr) let_go(post);
      ++rank.program.next;
      return true;
    }
    rank.rare().tested = post;
    auto periods = static_cast<double>(network().backoff(rank).tests + 1);
    return network().delay(rank, Activity::overhead,
                           rank.clock + costs_.sleep(periods * settings_.test_seconds));
  }

  bool end_test(RankState& rank) {
    Post* post = rank.rare().tested;
    rank.keyed.push(post);
    // Where ranks run side by side, one that ends at this very instant may or may not be known yet.
    bool ended =
        post->is(trait::complete) &&
        (Network::absorbs ? post->done < rank.clock || post->done == post->posted : post->done <= rank.clock);
    int64_t& failures = network().backoff(rank).tests;
    failures = ended || !settings_.grow_injected_times ? 0 : failures + 1;
    if (!ended) return true;

    double time = rank.clock + (post->is(trait::costs_receiver) ? recv_overhead(*post) : 0);
    if (observer_ != nullptr) report_delivered(rank, *post, time);
    post->traits = (post->traits & ~trait::costs_receiver) | trait::placeholder;
    return network().delay(rank, Activity::overhead, time);
  }

  // Every rank keeps this much between actions.
  static constexpr size_t most_primitives_kept = 64;
};

}  // namespace ti::engine
