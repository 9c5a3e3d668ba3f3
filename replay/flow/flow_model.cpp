// The flow model runs everything in time order. Each turn of its loop is one instant: flows end, others turn
// active, the lanes that can go on run until they stop, and the links are shared anew. Events less than the
// precision apart share an instant.

#include "replay/flow/flow_model.h"

#include "replay/engine/executor.h"
#include "replay/flow/exchanges.h"
#include "replay/flow/network.h"
#include "replay/flow/progress.h"
#include "replay/flow/send_load.h"
#include "replay/flow/streams.h"
#include "replay/node/shared_cores.h"
#include "support/error.h"

namespace ti::flow {
namespace {

using namespace engine;

class FlowModel : public Part {
 public:
  static constexpr bool in_time_order = true;
  static constexpr bool limits_receivers = false;

  explicit FlowModel(const Job& job)
      : Part(job, 0, job.trace.info().ranks),
        network_(job.scenario),
        cores_(job.nodes),
        streams_(*this, settings, lanes.end()),
        progress_(settings, lanes),
        exchanges_(*this, network_, progress_) {}

  void simulate() {
    for (uint32_t instant = 1;; ++instant) {
      if (instant % 256 == 0) feed.show_progress();
      run_lanes();
      double next = std::min({network_.next_event(now_), timers_.earliest(), cores_.next_end(),
                              streams_.next_timeout(), std::max(now_, exchanges_.next_wave())});
      if (next == never && (let_other_threads_go_on(*this, now_) || grant_lock_regardless(*this, now_)))
        continue;
      if (next == never) break;
      assert(next >= now_ * (1 - 1e-12) && "no event lies in the past, but for rounding");
      now_ = next;
      // Late in a long run, the precision is below that of the clock.
      double horizon = now_ + settings.precision;
      fire_events(horizon > now_ ? horizon : std::nextafter(now_, never));
    }
    if (!timers_.empty() || !cores_.idle() || network_.under_way() != 0)
      throw InputError("the predicted time overflows; check the platform's speeds and the trace's amounts");
  }

  double latency(Rank from, Rank to) { return network_.latency({from, to}); }
  static void reserve(Lane& /*lane*/, Post& /*post*/) {}
  static double take_in(Lane& /*lane*/, Post& recv) { return recv.done; }

  TI_INLINE void carry(Post* post, const Protocols::Size& size) {
    exchanges_.refuse_overlap(post->source);
    if (streams_.carries(post)) return streams_.matched(post, now_);
    post->latency += wait_to_connect(*post, *size.protocol);
    if (progress_.in_use() && !post->is(trait::eager | trait::one_sided))
      return carry_if_attended(post, size);
    set_out(post, size, latency_left(*post));
  }

  TI_INLINE bool delay(Lane& lane, Activity activity, double until) {
    if (until <= now_) {
      lanes.spend(lane, activity, until);
      return true;
    }
    if (job.nodes.competes(lane.rank, activity)) return compete(lane, activity, until - now_);
    lane.activity = activity;
    timers_.push(until, &lane);
    return false;
  }

  bool compute(Lane& lane, double seconds) {
    if (progress_.in_use() && !lane.background && progress_.begins_compute(lane.rank))
      attend(lane.rank, true);
    seconds = send_load_.stretch(lane.rank, now_, seconds);
    if (job.nodes.competes(lane.rank, Activity::compute)) return compete(lane, Activity::compute, seconds);
    return delay(lane, Activity::compute, lane.clock + seconds);
  }

  bool use_memory(Lane& lane, int64_t bytes, double seconds) {
    if (job.nodes.competes(lane.rank, Activity::overhead))
      return delay(lane, Activity::overhead, lane.clock + seconds);
    Post* work = posts.allocate();
    work->traits = trait::in_memory;
    work->waiter = &lane;
    work->partner = nullptr;
    lane.activity = Activity::overhead;
    auto amount = static_cast<double>(bytes);
    network_.launch({work, {lane.rank, lane.rank}}, network_.path_of_work(lane.rank, amount / seconds),
                    amount, 0, now_);
    return false;
  }

  TI_INLINE void polled(Lane& lane, int64_t polls) {
    if (!progress_.in_use() || lane.background) return;
    attend(lane.rank, false);
    if (polls > 1) progress_.polls_throughout_next_compute(lane.rank);
  }

  bool exchange(Lane& lane, Post* post) {
    return delay(lane, Activity::overhead, exchanges_.join(lane, post));
  }

  static bool in_turn(Lane& /*lane*/, bool /*for_wildcard*/) { return true; }
  static void spawned(Lane& /*parent*/, Lane& /*lane*/) {}

  [[gnu::noinline]] bool send(Lane& /*lane*/, Post* send) {
    if (streams_.in_use() && !send->is(trait::eager)) begin_stream(send);
    offer(*this, send);
    return true;
  }

  TI_INLINE void recv(Post* recv) {
    if (worth_prefetching && recv->source >= 0) expect_send_to(recv->source);
    receive(*this, recv);
  }

 private:
  friend class Streams<FlowModel>;
  using Flow = Network<Post*>::Flow;

  static Way way_of(const Post& post) { return {post.source, post.destination}; }
  const Protocol& protocol_of(const Post& post) const {
    return protocols.between(post.source, post.destination);
  }

  TI_INLINE const Path& path_of(const Post& post, Way way) {
    return network_.path(way, share_in_memory(post.traits, post.bytes, settings));
  }

  // A request may have been on its way for a while.
  double latency_left(const Post& post) const {
    return post.ready < now_ ? post.latency - (now_ - post.ready) : post.latency;
  }

  TI_INLINE void set_out(Post* post, const Protocols::Size& size, double latency) {
    const Protocol& protocol = *size.protocol;
    const Path& path = path_of(*post, way_of(*post));
    double amount = std::max(size.amount, path.least_amount);
    if (protocol.send_gap > 0 && post->is(trait::eager))
      latency += network_.connections().wait_for_gap(post->source, path.seconds_alone(amount),
                                                     protocol.send_gap, now_);
    amount = go_on_wire(post, protocol, path, amount, latency);
    launch_on(path, {post, way_of(*post)}, protocol.one_queue && post->is(trait::eager), amount, latency);
  }

  bool compete(Lane& lane, Activity activity, double seconds) {
    lane.activity = activity;
    cores_.start(&lane, job.nodes.group_of(lane.rank), job.nodes.work(activity, seconds), now_);
    return false;
  }

  // A rank mostly goes on to send to those that it receives from.
  void expect_send_to(Rank peer) {
    prefetch(&lanes.of(peer).sends_to_it);
    prefetch(&lanes.of(peer).receives);
    if (const Post* first = lanes.of(std::exchange(expected_peer_, peer)).receives.front()) prefetch(first);
  }

  void run_lanes() {
    auto wake = [this](Lane* lane) __attribute__((always_inline)) {
      if (progress_.in_use() && !may_wake(*lane)) return;
      if (lane->activity != Activity::blocked)
        lanes.spend(*lane, std::exchange(lane->activity, Activity::blocked), now_);
      if (streams_.in_use() && lane->settling) streams_.woke(lane->rank, now_);
      engine::run(*this, *lane);
      if (streams_.in_use() && lane->activity != Activity::overhead) streams_.left_its_calls(lane->rank);
      if (progress_.in_use() && !lane->background && progress_.attends(lane->rank)) attend(lane->rank, true);
    };
    // Running a lane can wake others.
    while (!posts.runnable.empty()) {
      running_.swap(posts.runnable);
      posts.runnable.clear();
      if (worth_prefetching)
        in_stages<Lane*>(
            running_, [this](Lane* lane) { expect_soon(lane); }, [this](Lane* lane) { expect_next(lane); },
            wake);
      else
        std::ranges::for_each(running_, wake);
    }
  }

  void fire_events(double horizon) {
    if (std::span<const FlowId> ended = network_.finish(now_, horizon); !ended.empty()) end_flows(ended);
    network_.activate(now_, horizon);
    if (exchanges_.next_wave() < horizon) exchanges_.launch(now_, horizon);
    if (streams_.next_timeout() < horizon) streams_.time_out(horizon);
    if (timers_.earliest() < horizon) {
      for (; timers_.earliest() < horizon; timers_.remove(0)) posts.runnable.push_back(timers_.top().item);
      if (!timers_.empty() && worth_prefetching) expect_timers();
    }
    if (cores_.next_end() < horizon) cores_.finish(now_, horizon, posts.runnable);
  }

  void expect_timers() {
    expect_next(timers_.top().item);
    if (auto later = timers_.runners_up(); !later.empty())
      expect_soon(std::ranges::min(later, {}, &TimeHeap<Lane*>::Entry::key).item);
  }

  void end_flows(std::span<const FlowId> ended) {
    auto post_of = [this](FlowId flow) { return network_.flow(flow).owner; };
    in_stages<FlowId>(
        ended, [this](FlowId flow) { prefetch(&network_.flow(flow)); },
        [&](FlowId flow) { prefetch<sizeof(Post)>(post_of(flow)); },
        [&](FlowId flow) {
          if (const Post* recv = post_of(flow)->partner) prefetch<sizeof(Post)>(recv);
          if (const Lane* sender = post_of(flow)->waiter) prefetch(sender);
        },
        [&](FlowId flow) {
          const Post* recv = post_of(flow)->partner;
          if (recv != nullptr && recv->waiter != nullptr) prefetch(recv->waiter);
        },
        [&](FlowId flow) __attribute__((always_inline)) { end_flow(post_of(flow)); });
    // A stream launches its next leg only now, since a new flow may take the number of one that has ended.
    for (Post* send : ended_legs_) streams_.flow_ended(send, lanes.of(send->destination), now_);
    ended_legs_.clear();
  }

  TI_INLINE void end_flow(Post* post) {
    if (post->traits == trait::in_memory) [[unlikely]] {
      if (post->waiter == nullptr) return exchanges_.flow_ended(post, now_);
      posts.runnable.push_back(post->waiter);
      return posts.give_back(post);
    }
    if (streams_.carries(post)) return ended_legs_.push_back(post);
    leave_buckets(*post);
    arrive(*this, post, now_);
  }

  // Progress.

  // A rank with other threads may attend at any time.
  bool attends(Rank rank, const Post& send) const {
    Driver least = rank == send.destination ? Driver::receiver : Driver::both_ranks;
    return protocol_of(send).driver < least || has_threads || progress_.attends(rank);
  }

  // False if the send has stalled until the rank attends.
  bool is_attended_by(Rank rank, Post* send, double not_before) {
    if (attends(rank, *send)) return true;
    progress_.stall(rank, {send, nullptr, not_before});
    return false;
  }

  Crossings crossings_of(const Post& send) {
    return protocols.crossings(protocols.size(protocol_of(send), send.bytes), network_.latency(way_of(send)));
  }

  // While a send is stalled, its `arrival` is when its data could reach the links.
  [[gnu::noinline]] void carry_if_attended(Post* send, const Protocols::Size& size) {
    send->arrival = now_ + latency_left(*send);
    Crossings crossings = crossings_of(*send);
    double asked = send->posted + crossings.signal;
    // A receiver that has read the request answers it in the receive call.
    bool answered = progress_.has_attended_since(send->destination, asked) ||
                    is_attended_by(send->destination, send, asked);
    if (answered && is_attended_by(send->source, send, send->arrival - crossings.data))
      set_out(send, size, latency_left(*send));
  }

  void resume(Post* send, Rank attending) {
    if (streams_.carries(send)) return streams_.go_on(send, now_);
    Crossings crossings = crossings_of(*send);
    bool answers = attending == send->destination;
    double latency = std::max(latency_left(*send), crossings.data + (answers ? crossings.signal : 0));
    if (send->arrival > now_ + latency * (1 + 1e-9)) latency = send->arrival - now_;
    send->arrival = now_ + latency;
    if (!answers || send->source == attending ||
        is_attended_by(send->source, send, send->arrival - crossings.data))
      set_out(send, protocols.size(protocol_of(*send), send->bytes), latency);
  }

  void attend(Rank rank, bool stays) {
    exchanges_.attend(rank, now_, stays);
    if (streams_.in_use()) streams_.read(rank);
    progress_.attend(rank, now_, stays, [&](const Progress::Stalled& stalled) {
      if (stalled.send != nullptr) return resume(stalled.send, rank);
      stalled.lane->activity = Activity::overhead;
      posts.runnable.push_back(stalled.lane);
    });
  }

  // False if a nonblocking collective has to wait for its rank before it takes its next step.
  bool may_wake(Lane& lane) {
    if (!lane.background) progress_.woke(lane.rank);
    if (!lane.background || !lane.settling || lane.activity != Activity::blocked ||
        settings.network.driver == Driver::offloaded || has_threads || progress_.attends(lane.rank))
      return true;
    progress_.stall(lane.rank, {nullptr, &lane});
    return false;
  }

  // The rest is what calibration adds.

  void begin_stream(Post* send) {
    const Protocol& protocol = protocol_of(*send);
    if (send->is(trait::streamed))
      streams_.push(send, crossings_of(*send), wait_to_connect(*send, protocol), now_);
    else if (protocol.send_buffer > 0 && has_handshake(protocol, send->bytes))
      streams_.request(send, crossings_of(*send), wait_to_connect(*send, protocol));
  }

  double wait_to_connect(const Post& post, const Protocol& protocol) {
    if (protocol.connect_time <= 0 || post.source == post.destination) return 0;
    return network_.connections().wait_to_connect(way_of(post), protocol.connect_time, now_);
  }

  // For a message that reaches the links after `latency`. Returns what token buckets leave of `amount`.
  TI_INLINE double go_on_wire(Post* post, const Protocol& protocol, const Path& path, double amount,
                              double latency) {
    if (protocol.burst > 0) amount = network_.buckets().begin(path, amount, protocol.burst, now_ + latency);
    if (reporter == nullptr && protocol.send_load == 0) return amount;
    post->wire = path.seconds_alone(amount);
    if (protocol.send_load > 0) send_load_.add(post->source, protocol.send_load, now_, post->wire);
    return amount;
  }

  void leave_buckets(const Post& post) {
    if (network_.buckets().in_use() && protocol_of(post).burst > 0)
      network_.buckets().end(path_of(post, way_of(post)), now_);
  }

  TI_INLINE void launch_on(const Path& path, const Flow& flow, bool queued, double amount, double latency) {
    if (queued)
      latency += network_.connections().wait_at_sender(flow.way.from, path.seconds_alone(amount), now_);
    network_.launch(flow, path, amount, latency, now_);
  }

  // For streams.
  double bytes_to_carry(Post* send, double latency) {
    const Protocol& protocol = protocol_of(*send);
    return go_on_wire(send, protocol, path_of(*send, way_of(*send)),
                      protocols.size(protocol, send->bytes).amount, latency);
  }
  void launch(Post* send, Way way, double amount, double latency) {
    launch_on(path_of(*send, way), {send, way}, protocol_of(*send).one_queue, amount, latency);
  }

  double now_ = 0;
  Rank expected_peer_ = 0;
  Network<Post*> network_;
  node::SharedCores<Lane*> cores_;
  Streams<FlowModel> streams_;
  Progress progress_;
  Exchanges exchanges_;
  SendLoad send_load_;
  TimeHeap<Lane*> timers_;
  std::vector<Post*> ended_legs_;
  std::vector<Lane*> running_;
};

}  // namespace

Tally run(const Job& job) {
  FlowModel model(job);
  model.simulate();
  return conclude(model);
}

}  // namespace ti::flow
