// The flow model runs everything in time order. Each turn of its loop is one instant: flows end, others turn
// active, the lanes that can go on run until they stop, and the links are shared anew. Events less than the
// precision apart share an instant.

#include "replay/flow/flow_model.h"

#include "replay/engine/executor.h"
#include "replay/flow/network.h"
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
        streams_(*this, settings, lanes.end()) {}

  void simulate() {
    while (true) {
      run_lanes();
      double next = std::min({network_.next_event(now_), timers_.earliest(), cores_.next_end()});
      if (next == never && let_other_threads_go_on(*this, now_)) continue;
      if (next == never) break;
      assert(next >= now_ * (1 - 1e-12) && "no event lies in the past, but for rounding");
      now_ = next;
      // Late in a long run, the precision is below that of the clock.
      double horizon = now_ + settings.precision;
      fire_events(horizon > now_ ? horizon : std::nextafter(now_, never));
    }
    if (!timers_.empty() || !cores_.idle() || !network_.idle())
      throw InputError("the predicted time overflows; check the platform's speeds and the trace's amounts");
  }

  double latency(Rank from, Rank to) { return network_.latency({from, to}); }
  static void reserve(Lane& /*lane*/, Post& /*post*/) {}
  static double take_in(Lane& /*lane*/, Post& recv) { return recv.done; }

  TI_INLINE void carry(Post* post, const Protocols::Size& size) {
    if (streams_.carries(post)) return streams_.matched(post, now_);
    const Protocol& protocol = *size.protocol;
    const Path& path = network_.path(way_of(*post));
    post->latency += wait_to_connect(*post, protocol);
    // A request may have been on its way for a while.
    double latency = post->ready < now_ ? post->latency - (now_ - post->ready) : post->latency;
    double amount = go_on_wire(post, protocol, path, size.amount, latency);
    launch_on(path, {post, way_of(*post)}, protocol.one_queue && post->is(trait::eager), amount, latency);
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
    seconds = send_load_.stretch(lane.rank, now_, seconds);
    if (job.nodes.competes(lane.rank, Activity::compute)) return compete(lane, Activity::compute, seconds);
    return delay(lane, Activity::compute, lane.clock + seconds);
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
      if (lane->activity != Activity::blocked)
        lanes.spend(*lane, std::exchange(lane->activity, Activity::blocked), now_);
      if (streams_.in_use() && lane->settling) streams_.woke(lane->rank, now_);
      engine::run(*this, *lane);
      if (streams_.in_use() && lane->activity != Activity::overhead) streams_.left_its_calls(lane->rank);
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
    if (std::span<const FlowId> ended = network_.finish(horizon); !ended.empty()) end_flows(ended);
    network_.activate(horizon);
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
    if (streams_.carries(post)) return ended_legs_.push_back(post);
    leave_buckets(*post);
    arrive(*this, post, now_);
  }

  // The rest is what calibration adds.

  void begin_stream(Post* send) {
    const Protocol& protocol = protocol_of(*send);
    if (protocol.send_buffer <= 0 || !has_handshake(protocol, send->bytes)) return;
    Crossings crossings =
        protocols.crossings(protocols.size(protocol, send->bytes), network_.latency(way_of(*send)));
    streams_.request(send, crossings, wait_to_connect(*send, protocol));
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
      network_.buckets().end(network_.path(way_of(post)), now_);
  }

  TI_INLINE void launch_on(const Path& path, const Flow& flow, bool queued, double amount, double latency) {
    if (queued)
      latency += network_.connections().wait_at_sender(flow.way.from, path.seconds_alone(amount), now_);
    network_.launch(flow, path, amount, latency, now_);
  }

  // For streams.
  double bytes_to_carry(Post* send, double latency) {
    const Protocol& protocol = protocol_of(*send);
    return go_on_wire(send, protocol, network_.path(way_of(*send)),
                      protocols.size(protocol, send->bytes).amount, latency);
  }
  void launch(Post* send, Way way, double amount, double latency) {
    launch_on(network_.path(way), {send, way}, protocol_of(*send).one_queue, amount, latency);
  }

  double now_ = 0;
  Rank expected_peer_ = 0;
  Network<Post*> network_;
  node::SharedCores<Lane*> cores_;
  Streams<FlowModel> streams_;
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
