// Collectives in which every rank posts a message for every other at once, without a flow for each.
//
// Messages that take one route at one time with one size always have the same share, so they can travel as a
// *bundle*: one flow that loads each link as they all would. Three roundings make bundles large. A *cohort*
// is up to 64 ranks of a host, which all have its routes. Sizes within 3% of each other travel at their
// mean. And a message waits for the next *wave*, for at most 0.5% of the time that the call's busiest link
// needs. Bundles share the links with all other traffic, and a rank leaves once its last one has ended.
#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <map>
#include <unordered_map>

#include "replay/engine/part.h"
#include "replay/flow/network.h"

namespace ti::flow {

class Exchanges {
 public:
  using Post = engine::Post;

  Exchanges(engine::Part& part, Network<Post*>& network) : part_(part), network_(network) {}

  // `post` completes when the lane's rank has sent and received everything. Returns when it has posted all.
  double join(engine::Lane& lane, Post* post);

  double next_wave() const { return next_wave_; }
  // Puts on the links the waves that are due before `horizon`.
  void launch(double now, double horizon);
  // For the owner of a flow that this has launched.
  void flow_ended(Post* owner, double now);

 private:
  static constexpr size_t cohort_size = 64;

  struct Seat {
    uint32_t cohort;
    uint32_t number;
  };
  // Of a communicator. Ranks are its positions.
  struct Seating {
    std::vector<Seat> seats;
    std::vector<std::vector<Rank>> cohorts;
    tsl::robin_map<HostId, Rank> ranks_on_host;
  };

  struct Member {
    Post* post = nullptr;  // Null until it has joined.
    uint16_t traits = 0;
    Exchange sends;
    std::vector<Rank> busy_ways;  // World ranks to which it has other messages under way, sorted.
    double joined = 0;
    double posted = 0;  // When it has posted its last message.
    uint32_t bundles = 0;
    double owed = 0;   // The overheads of all that it receives.
    double taken = 0;  // When it could have paid those, had it nothing else to do.
    double last_ready = 0;
  };

  struct Call {
    uint64_t context = 0;
    const Communicator* comm = nullptr;
    const Seating* seating = nullptr;
    std::vector<Member> members;
    // By cohort: whether it has had to hold a message for a rank on another host, and for one on its own.
    std::vector<std::array<bool, 2>> holds;
    Rank joined = 0;
    size_t bundles = 0;
    double origin = 0;
    double least_duration = 0;
    tsl::robin_map<LinkId, double> busy_seconds;
    tsl::robin_map<HostId, bool> hosts_counted;
  };

  struct Bundle : Post {
    Call* call;
    uint64_t key;
    double wave;
    Way way;  // Of one of its messages.
    bool is_single;
    uint32_t from;  // Cohorts.
    uint32_t to;
    uint64_t senders;  // Those that wait for it, by their seats.
    uint64_t receivers;
    double count;
    double amount;  // These three are sums.
    double in_memory;
    double overhead;
  };

  struct Wave {
    tsl::robin_map<uint64_t, Bundle*, Mix> by_key;
    std::vector<Bundle*> bundles;
  };

  // What a message costs, on any route.
  struct Cost {
    int64_t bytes = -1;
    Protocols::Size size;
    Delivery delivery = Delivery::eager;
    double before = 0;  // The sender's overheads.
    double after = 0;
    double receiving = 0;
  };

  // Between a rank that joins and a cohort, in one direction.
  struct Reach {
    bool is_known = false;
    bool within_host = false;
    bool by_receiver = false;  // Each receiver has its own route.
    double latency = 0;
    double least_amount = 0;
    double seconds_for_a_byte = 0;
    double amount = 0;
    Bundle* latest = nullptr;
  };

  bool is_on_one_host(const Call& call, Rank a, Rank b) const {
    return part_.protocols.host_of(call.comm->member(a)) == part_.protocols.host_of(call.comm->member(b));
  }
  double share_in_memory(const Member& sender, const Cost& cost) const {
    return engine::share_in_memory(sender.traits, cost.bytes, part_.settings);
  }
  const Seating& seating_of(const Communicator& comm);
  Call& call_of(engine::Lane& lane, uint64_t context, const Communicator& comm);
  const Cost& cost_of(bool within_host, int64_t bytes);
  Reach& reach(const Call& call, Rank from, Rank to, Rank other);
  template <class Visit>
  double for_each_send(Call& call, Rank rank, Visit visit);
  void weigh(Call& call, Rank rank);
  void add_load(Call& call, Way way, double amount, double share);
  void send_all(Call& call, Rank rank);
  void release_held(Call& call, Rank rank);
  void add_held(Call& call, Rank from, Rank to, double sent, const Cost& cost, Reach& reach);
  void add(Call& call, Rank from, Rank to, Start start, const Cost& cost, Reach& reach);
  Bundle* find_bundle(Call& call, double wave, uint64_t key, Rank from, Rank to, bool is_single);
  void leave(const Member& member);

  engine::Part& part_;
  Network<Post*>& network_;
  std::unordered_map<uint64_t, Seating> seatings_;
  std::unordered_map<uint64_t, Call> calls_;
  std::map<std::pair<double, uint64_t>, Wave> waves_;  // By time and context.
  double next_wave_ = never;
  std::deque<Bundle> bundles_;
  std::vector<Bundle*> unused_bundles_;
  Rank launched_ = 0;

  // For the rank that is joining.
  double wave_length_ = 0;
  std::array<Cost, 2> costs_;
  std::vector<Reach> reaches_;
};

}  // namespace ti::flow
