// The LogGP model, with no contention inside the network.
//
// A message's times follow from the clocks of its two sides alone, and a receive from a named source always
// takes the same message. So a lane runs until it blocks, in any order and on any thread, and the result has
// the same bits.
//
// A wildcard or a test is different: what it finds depends on what all ranks have done by its time. Such a
// lane waits its *turn*. When nothing at all can run, which is the same state however the ranks are split,
// the earliest turn is taken. While a rank has a wildcard posted, messages to it wait their turns too.
//
// The ranks of a host share its cards and its memory. What needs those is collected until nothing can run,
// and then booked in the order of time. So this too does not depend on how the ranks are split.

#include "replay/loggp/loggp_model.h"

#include <queue>
#include <tuple>

#include "replay/engine/executor.h"
#include "replay/loggp/calendar.h"
#include "replay/loggp/mail.h"
#include "replay/loggp/network.h"
#include "support/error.h"

namespace ti::loggp {
namespace {

using namespace engine;

// A rank that only sends would run to its end, and all its messages would be in memory at once.
constexpr uint8_t most_sends_ahead = 255;
constexpr uint32_t lanes_between_mail = 32;

// Votes, besides the time of the earliest turn. The least one wins.
constexpr double vote_to_stop = -2;
constexpr double vote_to_unpark = -1;
constexpr double vote_for_threads = std::numeric_limits<double>::max();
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

// A message, or else a lane's work in memory, that needs `seconds` of what its host shares.
struct Booking {
  double start;
  Rank rank;
  uint32_t order;
  double seconds;
  bool on_card;
  Post* post;
  Lane* lane;
  double end;

  auto key() const { return std::tuple(start, rank, seconds, order); }
};

class LogGpModel : public Part {
 public:
  static constexpr bool in_time_order = false;
  static constexpr bool limits_receivers = true;

  LogGpModel(const Job& job, const Split& split, int part, Exchange* exchange)
      : Part(job, split.first_of(part), split.first_of(part + 1)),
        network_(job.scenario),
        is_crowded_(job.nodes.any_crowded()),
        shares_hosts_(job.scenario.shares_hosts),
        lane_states_(lanes.ranks().size()),
        exchange_(exchange),
        mail_(*this, split, exchange) {
    // The lane woken last runs first, while its messages are in the cache.
    std::ranges::reverse(posts.runnable);
  }

  // False if another part failed.
  bool simulate() {
    while (true) {
      run_lanes();
      double vote = own_vote();
      std::optional<double> verdict = exchange_ != nullptr ? exchange_->idle(vote) : vote;
      if (!verdict) continue;
      if (*verdict == vote_to_stop || *verdict == vote_to_end) return *verdict == vote_to_end;
      if (*verdict == vote_to_unpark) {
        posts.runnable.swap(parked_);
        book_all();
      } else if (*verdict == vote_for_threads) {
        let_other_threads_go_on(*this, 0);
      } else {
        take_turns(*verdict);
      }
    }
  }

  TI_INLINE double latency(Rank from, Rank to) { return network_.route(from, to).latency; }

  // The data that a get fetches queues like the lane's own messages.
  TI_INLINE void reserve(Lane& lane, Post& post) {
    const Protocols::Size& size =
        protocols.size(protocols.between(post.source, post.destination), post.bytes);
    const Network::Route& route = network_.route(post.source, post.destination);
    post.wire = size.after_first * route.seconds_per_byte;
    double least_gap =
        post.is(trait::eager) ? std::max(size.protocol->send_gap, route.least_shared_seconds) : 0;
    post.arrival = network_.send(lane_states_[lane.number].port, post.posted, post.wire, least_gap);
    if (shares_hosts_) ask_for_host(lane, post, route, size.after_first);
  }

  TI_INLINE void carry(Post* post, const Protocols::Size& /*size*/) {
    if (!shares_hosts_ || !post->is(trait::eager | trait::one_sided)) move(post);
  }

  TI_INLINE void move(Post* post) {
    double arrival = std::max(post->arrival, post->ready + post->wire) + post->latency;
    if (!post->is(trait::detached | trait::one_sided) && !lanes.holds(post->source))
      mail_.answer(post, arrival);
    arrive(*this, post, arrival);
  }

  double take_in(Lane& lane, Post& recv) {
    LaneState& own = lane_states_[lane.number];
    own.sends_ahead = 0;
    return network_.receive(own.port, recv.done, recv.wire);
  }

  // With no common clock there is no telling who works at the same time, so all are taken to.
  bool delay(Lane& lane, Activity activity, double until) {
    if (is_crowded_ && until > lane.clock && job.nodes.competes(lane.rank, activity))
      until = lane.clock + job.nodes.seconds_when_full(lane.rank, activity, until - lane.clock);
    lanes.spend(lane, activity, until);
    return true;
  }

  bool compute(Lane& lane, double seconds) { return delay(lane, Activity::compute, lane.clock + seconds); }

  bool use_memory(Lane& lane, int64_t bytes, double seconds) {
    LinkId memory = job.scenario.node_links->memory(protocols.host_of(lane.rank));
    double shared = static_cast<double>(bytes) / job.scenario.platform->links()[memory].bandwidth;
    bookings_.push_back(
        {lane.clock, lane.rank, next_order(), shared, false, nullptr, &lane, lane.clock + seconds});
    return false;
  }

  // A rendezvous needs no rank to be inside MPI.
  static void polled(Lane& /*lane*/, int64_t /*polls*/) {}

  bool in_turn(Lane& lane, bool for_wildcard) {
    if (std::exchange(lane_states_[lane.number].in_turn, false)) return true;
    turns_.push({lane.clock, lane.rank, 0, nullptr, &lane, for_wildcard});
    return false;
  }

  void spawned(Lane& parent, Lane& lane) {
    if (lane.number >= lane_states_.size()) lane_states_.resize(lane.number + 1);
    lane_states_[lane.number] = {{.send_free = lane_states_[parent.number].port.send_free}};
  }

  TI_INLINE bool send(Lane& lane, Post* send) {
    bool returns = send->is(trait::detached);
    warm_up();
    if (!shares_hosts_) pass_on(send);
    uint8_t& sends_ahead = lane_states_[lane.number].sends_ahead;
    if (!returns || ++sends_ahead < most_sends_ahead) return true;
    sends_ahead = 0;
    parked_.push_back(&lane);
    return false;
  }

  TI_INLINE void recv(Post* recv) {
    warm_up();
    receive(*this, recv);
  }

 private:
  // What the model knows of a lane.
  struct LaneState {
    Port port;
    uint8_t sends_ahead = 0;  // Those that returned at once, since it last had to receive.
    bool in_turn = false;     // Every rank has reached its clock.
  };

  double own_vote() {
    if (!parked_.empty() || !bookings_.empty()) return vote_to_unpark;
    if (!turns_.empty()) return turns_.top().time;
    return has_threads && std::ranges::any_of(lanes.ranks(), &RankState::blocks_one_thread) ? vote_for_threads
                                                                                            : vote_to_end;
  }

  // Ranks do alike and mostly wake in order, so when one wakes to many posts, the next one's are wanted soon.
  // Fetching one for each post made meanwhile hides the misses.
  void expect_neighbour(const Lane& lane) {
    if (lane.awaited.size() < 2 || lane.rank + 2 >= lanes.end()) return;
    warming_ = &lanes.of(lane.rank + 1);
    warmed_ = 0;
    prefetch<sizeof(RankState)>(&lanes.of(lane.rank + 2));
  }

  TI_INLINE void warm_up() {
    if (warming_ != nullptr && warmed_ < warming_->awaited.size())
      prefetch<sizeof(Post)>(warming_->awaited[warmed_++]);
  }

  void run_lanes() {
    std::vector<Lane*>& runnable = posts.runnable;
    do {
      while (!runnable.empty()) {
        Lane* lane = runnable.back();
        runnable.pop_back();
        if (size_t left = runnable.size(); left >= 2 && worth_prefetching) {
          expect_next(runnable[left - 1]);
          prefetch(&lane_states_[runnable[left - 1]->number]);
          expect_soon(runnable[left - 2]);
        }
        if (worth_prefetching) expect_neighbour(*lane);
        engine::run(*this, *lane);
        if (exchange_ == nullptr) continue;
        bool in_time = ++lanes_run_ % lanes_between_mail == 0;
        if (mail_.has_unsent() && (in_time || exchange_->someone_idles())) mail_.send();
        if (in_time) receive_mail();
      }
    } while (exchange_ != nullptr && (mail_.send(), receive_mail()));
  }

  bool receive_mail() {
    return mail_.receive([this](Post* send) { offer_in_turn(send); });
  }

  TI_INLINE void pass_on(Post* send) {
    if (!lanes.holds(send->destination)) return mail_.forward(send);
    if (send->destination + 1 < lanes.end()) prefetch(&lanes.of(send->destination + 1).receives);
    offer_in_turn(send);
  }

  // What a host shares.

  uint32_t next_order() const { return static_cast<uint32_t>(bookings_.size()); }

  [[gnu::noinline]] void ask_for_host(Lane& lane, Post& post, const Network::Route& route, double amount) {
    bool on_card = protocols.host_of(post.source) != protocols.host_of(post.destination);
    double seconds = std::max(amount * route.shared_seconds_per_byte, route.least_shared_seconds);
    if (!on_card && job.scenario.node_links->memory(protocols.host_of(lane.rank)) != node::Links::none)
      seconds *= share_in_memory(post.traits, post.bytes, settings);
    bookings_.push_back(
        {post.arrival - post.wire, lane.rank, next_order(), seconds, on_card, &post, &lane, post.arrival});
  }

  void book_all() {
    by_time_.clear();
    for (Booking& booking : bookings_) by_time_.push_back(&booking);
    std::ranges::sort(by_time_, {}, &Booking::key);
    for (Booking* booking : by_time_)
      if (booking->seconds > 0)
        booking->end = std::max(booking->end, calendar_of(*booking).book(booking->start, booking->seconds));
    // In the order of posting, which matching must keep.
    for (const Booking& booking : bookings_) {
      calendar_of(booking).forget_the_distant_past();
      Post* post = booking.post;
      if (post == nullptr) {
        delay(*booking.lane, Activity::overhead, booking.end);
        posts.runnable.push_back(booking.lane);
        continue;
      }
      post->arrival = booking.end;
      bool is_one_sided = post->is(trait::one_sided);
      if (is_one_sided || post->is(trait::eager)) move(post);
      if (!is_one_sided) pass_on(post);
    }
    bookings_.clear();
  }

  Calendar& calendar_of(const Booking& booking) {
    size_t index = 2 * size_t{protocols.host_of(booking.rank)} + (booking.on_card ? 1 : 0);
    if (index >= calendars_.size()) calendars_.resize(index + 1);
    return calendars_[index];
  }

  // Turns.

  TI_INLINE void offer_in_turn(Post* send) {
    if (held_.empty() || send->is(trait::internal) || !held_.contains(send->destination))
      offer(*this, send);
    else
      hold(send);
  }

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
      RankState& rank = lanes.of(turn.rank);
      // Its queue is in the order that this thread met the messages, so they come again, in turn.
      if (turn.for_wildcard && held_.try_emplace(turn.rank).second)
        for (Post* send : rank.sends_to_it.take_all())
          send->is(trait::internal) ? rank.sends_to_it.push(send) : hold(send);
      lane_states_[turn.lane->number].in_turn = true;
      posts.runnable.push_back(turn.lane);
    }
  }

  void release_held(Post* send) {
    RankState& receiver = lanes.of(send->destination);
    bool last = --held_[receiver.rank] == 0;
    // Many programs use wildcards only as they start.
    if (offer(*this, send) == Taker::named && last && !lane_states_[receiver.number].in_turn &&
        !receiver.receives.holds_wildcard())
      held_.erase(receiver.rank);
  }

  Network network_;
  bool is_crowded_;
  bool shares_hosts_;
  std::vector<Booking> bookings_;
  std::vector<Booking*> by_time_;
  std::vector<Calendar> calendars_;     // For each host, its memory and its cards.
  std::vector<LaneState> lane_states_;  // By Lane::number.
  std::vector<Lane*> parked_;
  const Lane* warming_ = nullptr;
  uint32_t warmed_ = 0;
  std::priority_queue<Turn> turns_;
  // The ranks whose messages are matched in time order, and how many of those wait for their turn.
  tsl::robin_map<Rank, size_t> held_;
  uint64_t sends_held_ = 0;

  Exchange* exchange_;
  Mail mail_;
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

Scenario adapt(Scenario scenario) {
  const LogGpOverrides& flags = scenario.options.loggp;
  Settings& settings = scenario.settings;
  auto adapt_protocol = [&](Protocol& protocol) {
    // SimGrid holds even a small message until its receive is posted, which LogGP has no term for.
    if (!protocol.handshake) protocol.eager_below = protocol.detached_below;
    protocol.handshake = true;
    protocol.send_buffer = 0;
    if (flags.gap) protocol.send_gap = 0;
    if (flags.latency) protocol.latency_factor = {};
    if (flags.gap_per_byte) protocol.bandwidth_factor = {};
  };
  adapt_protocol(settings.network);
  if (settings.within_host) adapt_protocol(*settings.within_host);
  settings.fixed_overhead = flags.overhead;
  settings.precision = 0;
  return scenario;
}

Tally run(const Job& job, int part, int parts, Exchange* exchange) {
  Tally failed;
  bool voting = true;
  try {
    LogGpModel model(job, Split(job.scenario, parts), part, exchange);
    bool ended = model.simulate();
    voting = false;
    return ended ? conclude(model) : Tally();
  } catch (const ProgramFault& fault) {
    failed = {.failure = Tally::Failure::program, .error = fault.what()};
  } catch (const std::exception& error) {
    failed = {.failure = Tally::Failure::input, .error = error.what()};
  }
  if (exchange != nullptr && voting) withdraw(*exchange);
  return failed;
}

}  // namespace ti::loggp
