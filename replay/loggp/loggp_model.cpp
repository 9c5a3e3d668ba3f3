// The LogGP model, with no contention inside the network.
//
// A message's times follow from the clocks of its two sides alone, and a receive from a named source always
// takes the same message. So a lane runs until it blocks, in any order and on any thread, and the result has
// the same bits.
//
// A wildcard or a test is different: what it finds depends on what all ranks have done by its time. Such a
// lane waits its *turn*. When nothing at all can run, which is the same state however the ranks are split,
// the earliest turn is taken. While a rank has a wildcard posted, messages to it wait their turns too.

#include "replay/loggp/loggp_model.h"

#include <queue>
#include <tuple>
#include <unordered_map>

#include "replay/engine/executor.h"
#include "replay/loggp/parameters.h"
#include "support/error.h"

namespace ti::loggp {
namespace {

using namespace engine;

// A rank that only sends would run to its end, and all its messages would be in memory at once.
constexpr uint8_t most_sends_ahead = 255;
constexpr size_t batch_size = 256;
constexpr uint32_t lanes_between_mail = 32;

// Votes, besides the time of the earliest turn. The least one wins.
constexpr double vote_to_stop = -2;
constexpr double vote_to_unpark = -1;
constexpr double vote_to_end = std::numeric_limits<double>::infinity();

// A send, or else a lane.
struct Turn {
  double time;
  Rank rank;
  uint64_t order;  // Keeps one sender's messages in order.
  Post* send;
  Lane* lane;
  bool for_wildcard;

  // At one instant, messages come before the lanes that look for them.
  auto key() const { return std::tuple(time, send == nullptr, rank, order); }
  bool operator<(const Turn& other) const { return key() > other.key(); }
};

Rank first_of_part(int64_t ranks, int part, int parts) {
  return static_cast<Rank>((ranks * part + parts - 1) / parts);
}

class LogGpModel : public Executor<LogGpModel> {
 public:
  LogGpModel(const Job& job, int part, int parts, Exchange* exchange)
      : Executor(job, first_of_part(job.trace.info().ranks, part, parts),
                 first_of_part(job.trace.info().ranks, part + 1, parts)),
        parameters_(job.scenario, costs_),
        gap_(parameters_.gap()),
        exchange_(exchange),
        outboxes_(parts) {
    find_crowded_hosts();
    // The lane woken last runs first, while its messages are in the cache.
    std::ranges::reverse(runnable_);
  }

  // False if another part failed.
  bool simulate() {
    while (true) {
      run_lanes();
      double vote = !parked_.empty() ? vote_to_unpark : turns_.empty() ? vote_to_end : turns_.top().time;
      std::optional<double> verdict = exchange_ != nullptr ? exchange_->idle(vote) : vote;
      if (!verdict) continue;
      if (*verdict == vote_to_stop || *verdict == vote_to_end) return *verdict == vote_to_end;
      if (*verdict == vote_to_unpark)
        runnable_.swap(parked_);
      else
        take_turns(*verdict);
    }
  }

  static constexpr bool absorbs = true;
  static Backoff& backoff(RankState& rank) { return rank.rare().backoff; }

  // The receiving side takes one message at a time, with a gap after each.
  void absorb(Lane& lane, Post& recv) const {
    lane.sends_ahead = 0;
    if (recv.done <= lane.receive_from) return;
    double earliest = lane.receive_until + recv.wire;
    if (recv.done > earliest)
      lane.receive_from = recv.done - recv.wire;
    else
      recv.done = earliest;
    lane.receive_until = recv.done + gap_;
  }

  bool delay(Lane& lane, Activity activity, double until) {
    spend(lane, activity, until);
    return true;
  }

  bool compute(Lane& lane, double seconds) {
    if (!slowdowns_.empty()) seconds *= slowdowns_[lane.rank - first_];
    return delay(lane, Activity::compute, lane.clock + seconds);
  }

  bool in_turn(Lane& lane, bool for_wildcard) {
    if (lane.in_turn) {
      lane.in_turn = false;
      return true;
    }
    turns_.push({lane.clock, lane.rank, 0, nullptr, &lane, for_wildcard});
    return false;
  }

  bool send(Lane& lane, Post* send) {
    bool eager = send->is(trait::eager);
    bool detached = send->is(trait::detached);
    warm_up();
    inject(lane, *send);
    if (is_mine(send->destination)) {
      if (send->destination + 1 < end_) prefetch(&state_of(send->destination + 1).receives);
      arrive(send);
    } else {
      mail(send->destination,
           {send, send->site, send->context, send->bytes, send->posted, send->departs, send->latency,
            send->wire, send->source, send->destination, send->tag, send->line, send->traits, send->type});
      if (detached) let_go(send);
    }
    if (!eager || ++lane.sends_ahead < most_sends_ahead) return true;
    lane.sends_ahead = 0;
    parked_.push_back(&lane);
    return false;
  }

  void recv(Post* recv) {
    warm_up();
    if (Post* send = match_recv(recv)) transfer(send, recv);
  }

  void one_sided(Lane& lane, Post* post) {
    post->ready = post->posted;
    if (post->is(trait::is_send)) {
      inject(lane, *post);
    } else {
      ++tally_.counts.messages;
      Parameters::Cost cost = parameters_.of(post->source, post->destination, post->bytes);
      post->latency = cost.latency + parameters_.of(post->destination, post->source, 0).latency;
      post->wire = cost.wire;
      // Answers to gets queue like the lane's own messages.
      post->departs = std::max(post->posted, lane.send_free);
      lane.send_free = post->departs + cost.wire + gap_;
    }
    complete(post, post->departs + post->wire + post->latency);
    let_go(post);
  }

 private:
  double latency_of(const Post& send) override { return send.latency; }

  // With no common clock there is no telling who computes at the same time, so all are taken to.
  void find_crowded_hosts() {
    const std::vector<Host>& hosts = job_.scenario.platform->hosts();
    std::vector<int32_t> ranks_on(hosts.size());
    bool crowded = false;
    for (HostId host : *job_.scenario.host_of_rank) crowded |= ++ranks_on[host] > hosts[host].cores;
    for (Rank rank = first_; crowded && rank < end_; ++rank) {
      HostId host = costs_.host_of(rank);
      slowdowns_.push_back(std::max(1.0, static_cast<double>(ranks_on[host]) / hosts[host].cores));
    }
  }

  TI_INLINE void inject(Lane& lane, Post& send) {
    ++tally_.counts.messages;
    Parameters::Cost cost = parameters_.of(send.source, send.destination, send.bytes);
    send.latency = cost.latency;
    send.wire = cost.wire;
    send.departs = std::max(send.posted, lane.send_free);
    lane.send_free = send.departs + cost.wire + gap_;
  }

  TI_INLINE void arrive(Post* send) {
    if (state_of(send->destination).takes_turns && !send->is(trait::internal)) return hold(send);
    if (Post* recv = match_send(send)) transfer(send, recv);
  }

  TI_INLINE void transfer(Post* send, Post* recv) {
    double start = send->departs;
    recv->ready = send->posted;
    recv->latency = send->latency;
    recv->wire = send->wire;
    if (!send->is(trait::eager)) {
      // A request to send goes one way, and the permission comes back once the receive is posted.
      double asked = send->posted + send->latency;
      bool late = recv->posted > asked;
      start = std::max(start, (late ? recv->posted : asked) + send->latency);
      if (late) recv->ready = recv->posted;
      recv->latency *= late ? 2 : 3;
    }
    double sent = start + send->wire;
    complete(recv, sent + send->latency);
    if (!send->is(trait::detached)) {
      if (send->is(trait::remote))
        mail(send->source, {.original = send->partner, .posted = recv->ready, .departs = sent});
      send->ready = recv->ready;
      send->latency = recv->latency - send->latency;
      complete(send, sent);
    }
    let_go(send);
    let_go(recv);
  }

  // Ranks do alike and mostly wake in order, so when one wakes to many posts, the next one's are wanted soon.
  // Fetching one for each post made meanwhile hides the misses.
  void expect_neighbour(const Lane& lane) {
    if (lane.awaited.size() < 2 || lane.rank + 2 >= end_) return;
    warming_ = &state_of(lane.rank + 1);
    warmed_ = 0;
    prefetch<sizeof(RankState)>(&state_of(lane.rank + 2));
  }

  TI_INLINE void warm_up() {
    if (warming_ != nullptr && warmed_ < warming_->awaited.size())
      prefetch<sizeof(Post)>(warming_->awaited[warmed_++]);
  }

  void run_lanes() {
    do {
      while (!runnable_.empty()) {
        Lane* lane = runnable_.back();
        runnable_.pop_back();
        if (size_t left = runnable_.size(); left >= 2 && worth_prefetching()) {
          expect_next(runnable_[left - 1]);
          expect_soon(runnable_[left - 2]);
        }
        if (worth_prefetching()) expect_neighbour(*lane);
        run(*lane);
        if (exchange_ == nullptr) continue;
        bool in_time = ++lanes_run_ % lanes_between_mail == 0;
        if (has_mail_to_send_ && (in_time || exchange_->someone_idles())) send_mail();
        if (in_time) receive_mail();
      }
    } while (exchange_ != nullptr && (send_mail(), receive_mail()));
  }

  // Turns.

  [[gnu::noinline]] void hold(Post* send) {
    ++held_[send->destination];
    turns_.push({send->posted, send->source, sends_held_++, send, nullptr, false});
  }

  void take_turns(double time) {
    while (!turns_.empty() && turns_.top().time <= time) {
      Turn turn = turns_.top();
      turns_.pop();
      if (turn.lane == nullptr) {
        release_held(turn.send);
        continue;
      }
      RankState& rank = state_of(turn.rank);
      // Its queue is in the order that this thread met the messages, so they come again, in turn.
      if (turn.for_wildcard && !std::exchange(rank.takes_turns, true))
        for (Post* send : rank.sends_to_it.take_all())
          send->is(trait::internal) ? rank.sends_to_it.push(send) : hold(send);
      turn.lane->in_turn = true;
      runnable_.push_back(turn.lane);
    }
  }

  void release_held(Post* send) {
    RankState& receiver = state_of(send->destination);
    bool last = --held_[send->destination] == 0;
    Post* recv = match_send(send);
    if (recv == nullptr) return;
    bool was_named = !has_wildcard(*recv);
    transfer(send, recv);
    // Many programs use wildcards only as they start.
    if (last && was_named && !receiver.in_turn && !receiver.receives.holds_wildcard())
      receiver.takes_turns = false;
  }

  // Other parts.

  void mail(Rank rank, const Packet& packet) {
    auto part = static_cast<int>(int64_t{rank} * std::ssize(outboxes_) / job_.trace.info().ranks);
    outboxes_[part].push_back(packet);
    has_mail_to_send_ = true;
    if (outboxes_[part].size() >= batch_size) exchange_->send(part, outboxes_[part]);
  }

  void send_mail() {
    if (!std::exchange(has_mail_to_send_, false)) return;
    for (int part = 0; part < std::ssize(outboxes_); ++part)
      if (!outboxes_[part].empty()) exchange_->send(part, outboxes_[part]);
  }

  bool receive_mail() {
    inbox_.clear();
    if (!exchange_->receive(inbox_)) return false;
    for (const Packet& packet : inbox_) {
      if ((packet.traits & trait::is_send) != 0) {
        arrive(copy_of(packet));
        continue;
      }
      packet.original->ready = packet.posted;
      complete(packet.original, packet.departs);
      let_go(packet.original);
    }
    return true;
  }

  Post* copy_of(const Packet& packet) {
    Post* send = pool_.take();
    *send = {.context = packet.context,
             .source = packet.source,
             .tag = packet.tag,
             .bytes = packet.bytes,
             .destination = packet.destination,
             .traits = static_cast<uint16_t>(packet.traits | trait::remote),
             .type = packet.type,
             .holders = 1,
             .line = packet.line,
             .posted = packet.posted,
             .latency = packet.latency,
             .wire = packet.wire,
             .departs = packet.departs,
             .partner = packet.original,
             .site = packet.site};
    return send;
  }

  Parameters parameters_;
  double gap_;
  std::vector<double> slowdowns_;
  std::vector<Lane*> parked_;
  const Lane* warming_ = nullptr;
  uint32_t warmed_ = 0;
  std::priority_queue<Turn> turns_;
  std::unordered_map<Rank, size_t> held_;  // By receiver.
  uint64_t sends_held_ = 0;

  Exchange* exchange_;
  std::vector<std::vector<Packet>> outboxes_;
  std::vector<Packet> inbox_;
  bool has_mail_to_send_ = false;
  uint32_t lanes_run_ = 0;
};

// The other parts cannot end until this one has taken their packets and voted.
void withdraw(Exchange& exchange) {
  std::vector<Packet> packets;
  while (!exchange.idle(vote_to_stop)) {
    packets.clear();
    exchange.receive(packets);
  }
}

}  // namespace

Tally run(const Job& job, int part, int parts, Exchange* exchange) {
  Tally failed;
  bool voting = true;
  try {
    LogGpModel model(job, part, parts, exchange);
    bool ended = model.simulate();
    voting = false;
    return ended ? model.conclude() : Tally();
  } catch (const ProgramFault& fault) {
    failed = {.failure = Tally::Failure::program, .error = fault.what()};
  } catch (const std::exception& error) {
    failed = {.failure = Tally::Failure::input, .error = error.what()};
  }
  if (exchange != nullptr && voting) withdraw(*exchange);
  return failed;
}

}  // namespace ti::loggp
