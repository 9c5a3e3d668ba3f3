// The flow model. Each turn of its loop is one instant: flows end, others turn active, the lanes that can go
// on run until they stop, and the links are shared anew. Events less than the precision apart share an
// instant.

#include "replay/flow/flow_model.h"

#include "replay/engine/executor.h"
#include "replay/engine/size_cache.h"
#include "replay/flow/buckets.h"
#include "replay/flow/connections.h"
#include "replay/flow/cores.h"
#include "replay/flow/delay_lines.h"
#include "replay/flow/path.h"
#include "replay/flow/send_load.h"
#include "replay/flow/streams.h"
#include "support/error.h"

namespace ti::flow {
namespace {

using namespace engine;

struct SizeEffects {
  double latency_factor = 1;
  double amount = 0;  // The bytes that its share of the links has to carry.

  static SizeEffects of(const Protocol& protocol, int64_t bytes) {
    auto size = static_cast<double>(bytes + protocol.envelope);
    return {protocol.latency_factor.at(size), size / protocol.bandwidth_factor.at(size)};
  }
};

class FlowModel : public Executor<FlowModel> {
 public:
  explicit FlowModel(const Job& job)
      : Executor(job, 0, job.trace.info().ranks),
        paths_(job.scenario),
        sharing_(job.scenario.platform->links(), job.scenario.bandwidth_scale),
        cores_(job.scenario),
        buckets_(job.scenario),
        streams_(*this, settings_, end_) {}

  void simulate() {
    while (true) {
      run_lanes();
      sharing_.solve(now_);
      now_ = std::min({timers_.earliest(), latent_.next_end(), sharing_.next_end(), cores_.next_end()});
      if (now_ == never) break;
      // Late in a long run, the precision is below that of the clock.
      double horizon = now_ + settings_.precision;
      fire_events(horizon > now_ ? horizon : std::nextafter(now_, never));
    }
    if (!timers_.empty() || !cores_.idle() || flows_under_way_ != 0)
      throw InputError("the predicted time overflows; check the platform's speeds and the trace's amounts");
  }

  static constexpr bool absorbs = false;
  static void absorb(Lane& /*lane*/, Post& /*recv*/) {}
  static bool in_turn(Lane& /*lane*/, bool /*for_wildcard*/) { return true; }
  // SimGrid keeps one count for all ranks.
  Backoff& backoff(RankState& /*rank*/) { return backoff_; }

  bool delay(Lane& lane, Activity activity, double until) {
    if (until <= now_) {
      spend(lane, activity, until);
      return true;
    }
    lane.activity = activity;
    if (settings_.crowded_overhead > 0 && activity == Activity::overhead && cores_.is_crowded(lane.rank))
      cores_.start(&lane, (until - now_) * settings_.crowded_overhead, now_);
    else
      timers_.push(until, &lane);
    return false;
  }

  bool compute(Lane& lane, double seconds) {
    seconds = send_load_.stretch(lane.rank, now_, seconds);
    if (!cores_.is_crowded(lane.rank)) return delay(lane, Activity::compute, lane.clock + seconds);
    lane.activity = Activity::compute;
    cores_.start(&lane, seconds, now_);
    return false;
  }

  bool send(Lane& /*lane*/, Post* send) {
    ++tally_.counts.messages;
    send->partner = match_send(send);
    if (streams_.in_use() && !send->is(trait::eager) && protocol_of(*send).send_buffer > 0)
      begin_stream(send);
    else if (send->partner != nullptr || send->is(trait::eager))
      begin_flow(send);
    return true;
  }

  void recv(Post* recv) {
    if (worth_prefetching() && recv->source >= 0) expect_send_to(recv->source);
    Post* send = match_recv(recv);
    if (send == nullptr) return;
    send->partner = recv;
    if (send->is(trait::arrived))
      deliver(send, send->arrival);
    else if (streams_.carries(send))
      streams_.matched(send, now_);
    else if (!send->is(trait::eager))
      begin_flow(send);
  }

  void one_sided(Lane& /*lane*/, Post* post) {
    ++tally_.counts.messages;
    begin_flow(post);
  }

 private:
  friend class Streams<FlowModel>;

  const Protocol& protocol_of(const Post& post) const {
    return costs_.protocol(post.source, post.destination);
  }
  const Path& path_between(Rank from, Rank to) {
    return paths_.find(costs_.host_of(from), costs_.host_of(to));
  }

  double latency_of(const Post& send) override { return envelope_latency(send.source, send.destination); }

  double envelope_latency(Rank source, Rank destination) {
    const Protocol& protocol = costs_.protocol(source, destination);
    return path_between(source, destination).latency *
               protocol.latency_factor.at(static_cast<double>(protocol.envelope)) +
           job_.scenario.added_latency;
  }

  // A rank mostly goes on to send to those that it receives from.
  void expect_send_to(Rank peer) {
    prefetch(&state_of(peer).sends_to_it);
    prefetch(&state_of(peer).receives);
    if (const Post* first = state_of(std::exchange(expected_peer_, peer)).receives.front()) prefetch(first);
  }

  void run_lanes() {
    auto resume = [this](Lane* lane) __attribute__((always_inline)) {
      if (lane->activity != Activity::blocked)
        spend(*lane, std::exchange(lane->activity, Activity::blocked), now_);
      if (streams_.in_use() && lane->settling) streams_.woke(lane->rank, now_);
      run(*lane);
      if (streams_.in_use() && lane->activity != Activity::overhead) streams_.left_its_calls(lane->rank);
    };
    // Running a lane can wake others.
    while (!runnable_.empty()) {
      running_.swap(runnable_);
      runnable_.clear();
      if (worth_prefetching())
        in_stages<Lane*>(
            running_, [this](Lane* lane) { expect_soon(lane); }, [this](Lane* lane) { expect_next(lane); },
            resume);
      else
        std::ranges::for_each(running_, resume);
    }
  }

  void fire_events(double horizon) {
    if (sharing_.next_end() < horizon) {
      flows_.clear();
      sharing_.finish(horizon, flows_);
      if (settings_.ordered_messages) start_successors();
      end_flows();
      // Only now, since a new flow may take the number of one that has ended.
      for (Post* send : ended_legs_) streams_.flow_ended(send, state_of(send->destination), now_);
      ended_legs_.clear();
    }
    if (latent_.next_end() < horizon) {
      flows_.clear();
      latent_.finish(horizon, flows_);
      if (settings_.ordered_messages) std::erase_if(flows_, [this](FlowId flow) { return !has_turn(flow); });
      sharing_.activate(flows_);
    }
    if (timers_.earliest() < horizon) {
      for (; timers_.earliest() < horizon; timers_.remove(0)) runnable_.push_back(timers_.top().item);
      if (!timers_.empty() && worth_prefetching()) expect_timers();
    }
    if (cores_.next_end() < horizon) cores_.finish(now_, horizon, runnable_);
  }

  void expect_timers() const {
    expect_next(timers_.top().item);
    if (auto later = timers_.runners_up(); !later.empty())
      expect_soon(std::ranges::min(later, {}, &TimeHeap<Lane*>::Entry::key).item);
  }

  // Of the flow that the post has under way.
  Connections::Way way_of(const Post* post) const {
    if (streams_.goes_backward(post)) return {post->destination, post->source};
    return {post->source, post->destination};
  }

  bool has_turn(FlowId flow) { return connections_.enter(way_of(post_of_flow_[flow]), flow); }

  void start_successors() {
    for (FlowId flow : flows_)
      if (FlowId next = connections_.leave(way_of(post_of_flow_[flow]), flow); next != absent)
        sharing_.activate({&next, 1});
  }

  void end_flows() {
    auto prefetch_partner = [](const Post* post) {
      if (post->partner != nullptr) prefetch<sizeof(Post)>(post->partner);
      if (post->waiter != nullptr) prefetch(post->waiter);
    };
    in_stages<FlowId>(
        flows_, [this](FlowId flow) { prefetch(&post_of_flow_[flow]); },
        [this](FlowId flow) { prefetch<sizeof(Post)>(post_of_flow_[flow]); },
        [&](FlowId flow) { prefetch_partner(post_of_flow_[flow]); },
        [this](FlowId flow) {
          const Post* recv = post_of_flow_[flow]->partner;
          if (recv != nullptr && recv->waiter != nullptr) prefetch(recv->waiter);
        },
        [this](FlowId flow) { end_flow(post_of_flow_[flow]); });
  }

  void begin_flow(Post* post) {
    const Protocol& protocol = protocol_of(*post);
    // A get first has to ask.
    double latency = post->is(trait::is_send) ? 0 : envelope_latency(post->destination, post->source);
    const Path& path = path_between(post->source, post->destination);
    const SizeEffects& size = sizes_.find(protocol, post->bytes, SizeEffects::of);
    latency += path.latency * size.latency_factor + job_.scenario.added_latency;
    latency += wait_to_connect(*post, protocol);
    post->ready = now_;
    post->latency = latency;
    launch_on(path, protocol, post, go_on_wire(post, protocol, path, size.amount, latency), latency);
  }

  void begin_stream(Post* send) {
    const Protocol& protocol = protocol_of(*send);
    double latency = path_between(send->source, send->destination).latency *
                     sizes_.find(protocol, send->bytes, SizeEffects::of).latency_factor;
    streams_.request(send, latency / 3 + job_.scenario.added_latency, wait_to_connect(*send, protocol), now_);
  }

  double wait_to_connect(const Post& post, const Protocol& protocol) {
    if (protocol.connect_time <= 0 || post.source == post.destination) return 0;
    return connections_.wait_to_connect(post, protocol.connect_time, now_);
  }

  // For a message that reaches the links after `latency`. Returns what token buckets leave of `amount`.
  double go_on_wire(Post* post, const Protocol& protocol, const Path& path, double amount, double latency) {
    if (protocol.burst > 0) amount = buckets_.begin(path, amount, protocol.burst, now_ + latency);
    if (observer_ == nullptr && protocol.send_load == 0) return amount;
    post->wire = path.seconds_alone(amount);
    if (protocol.send_load > 0) send_load_.add(post->source, protocol.send_load, now_, post->wire);
    return amount;
  }

  void leave_buckets(const Post& post) {
    if (buckets_.in_use() && protocol_of(post).burst > 0)
      buckets_.end(path_between(post.source, post.destination), now_);
  }

  double bytes_to_carry(Post* send, double latency) {
    const Protocol& protocol = protocol_of(*send);
    return go_on_wire(send, protocol, path_between(send->source, send->destination),
                      sizes_.find(protocol, send->bytes, SizeEffects::of).amount, latency);
  }

  void launch(Post* send, double amount, double latency) {
    Connections::Way way = way_of(send);
    launch_on(path_between(way.from, way.to), protocol_of(*send), send, amount, latency);
  }

  TI_INLINE void launch_on(const Path& path, const Protocol& protocol, Post* post, double amount,
                           double latency) {
    if (protocol.one_queue && (post->is(trait::eager) || streams_.carries(post)))
      latency += connections_.wait_at_sender(way_of(post).from, path.seconds_alone(amount), now_);
    FlowId flow = sharing_.create(path.demand, amount * path.penalty);
    if (flow >= post_of_flow_.size()) post_of_flow_.resize(flow + 1);
    post_of_flow_[flow] = post;
    ++flows_under_way_;
    if (latency > 0)
      latent_.push(flow, now_, latency);
    else if (!settings_.ordered_messages || has_turn(flow))
      sharing_.activate({&flow, 1});
  }

  void end_flow(Post* post) {
    --flows_under_way_;
    if (streams_.carries(post)) return ended_legs_.push_back(post);
    leave_buckets(*post);
    if (post->partner != nullptr || post->is(trait::one_sided)) return deliver(post, now_);
    post->traits |= trait::arrived;
    post->arrival = now_;
  }

  void deliver(Post* send, double time) {
    if (!send->is(trait::complete)) complete(send, time);
    if (Post* recv = send->partner) {
      recv->ready = send->ready;
      recv->latency = send->latency;
      recv->wire = send->wire;
      complete(recv, time);
      let_go(recv);
    }
    let_go(send);
  }

  double now_ = 0;
  Backoff backoff_;
  Rank expected_peer_ = 0;
  size_t flows_under_way_ = 0;
  SizeCache<SizeEffects> sizes_;
  PathFinder paths_;
  Sharing sharing_;
  Cores cores_;
  Buckets buckets_;
  Streams<FlowModel> streams_;
  SendLoad send_load_;
  Connections connections_;
  DelayLines latent_;
  TimeHeap<Lane*> timers_;
  std::vector<Post*> post_of_flow_;
  std::vector<FlowId> flows_;
  std::vector<Post*> ended_legs_;
  std::vector<Lane*> running_;
};

}  // namespace

Tally run(const Job& job) {
  FlowModel model(job);
  model.simulate();
  return model.conclude();
}

}  // namespace ti::flow
