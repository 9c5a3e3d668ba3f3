// Moves the messages of a merged collective, without a flow for each.
//
// Messages that take one route at one time with one size always have the same share, so they can travel as a
// *bundle*: one flow that loads each link as they all would. Three roundings make bundles large. The ranks of
// a cohort count as one. Sizes within 3% of each other travel at their mean. And a message waits for the next
// *wave*, for at most 0.5% of the time that the call's busiest link needs. Bundles share the links with all
// other traffic.
//
// A rendezvous also waits for its ranks to attend. In a blocking call they do once they have posted all.
#pragma once

#include <deque>
#include <map>

#include "replay/engine/part.h"
#include "replay/flow/exchange_call.h"
#include "replay/flow/network.h"
#include "replay/flow/progress.h"

namespace ti::flow {

class Bundles {
 public:
  using Post = engine::Post;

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
    Rank last_sender;  // To join.
    Rank last_receiver;
    int64_t bytes;  // Of one message.
  };

  Bundles(engine::Part& part, Network<Post*>& network, const Progress& progress)
      : part_(part), network_(network), progress_(progress) {}

  // Plans the member's messages, and those that waited for it.
  void join(Call& call, Rank rank);
  // For a nonblocking call: the member looks at the network, and `stays` if it then blocks.
  void attend(Call& call, Rank rank, double now, bool stays);
  bool attends(Rank rank) const {
    return !progress_.in_use() || part_.has_threads || progress_.attends(rank);
  }

  double next_wave() const { return next_wave_; }
  // Puts on the links the waves that are due before `horizon`.
  void launch(double now, double horizon);
  void recycle(Bundle* ended) {
    unused_bundles_.push_back(ended);
    --under_way_;
  }
  bool have_network_to_themselves() const { return network_.under_way() == under_way_; }

 private:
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
  static bool needs_answer(const Call& call, const Cost& cost) {
    return call.is_in_background && cost.size.protocol->driver != Driver::offloaded;
  }
  const Cost& cost_of(bool within_host, int64_t bytes);
  Reach& reach(const Call& call, Rank from, Rank to, Rank other);
  template <class Visit>
  double for_each_send(Call& call, Rank rank, Visit visit);
  void weigh(Call& call, Rank rank);
  void add_load(Call& call, Way way, double amount, double share);
  void send_all(Call& call, Rank rank);
  void release_held(Call& call, Rank rank);
  void answer_comers(Call& call, Rank rank, double now, bool stays);
  void take_answer(Call& call, Rank from, Rank to, double sent, double now, const Cost& cost, Reach& reach);
  void write_answered(Call& call, Rank rank, double now, bool stays);
  void send_answered(Call& call, Rank from, Rank to, double sent, double answered, double written,
                     const Cost& cost, Reach& reach);
  double sent_at(const Call& call, Rank from, Rank to) const;
  void add_held(Call& call, Rank from, Rank to, double sent, double answered, double written,
                const Cost& cost, Reach& reach);
  void add(Call& call, Rank from, Rank to, Start start, const Cost& cost, Reach& reach);
  Bundle* find_bundle(Call& call, double wave, uint64_t key, Rank from, Rank to, bool is_single);

  engine::Part& part_;
  Network<Post*>& network_;
  const Progress& progress_;
  std::map<std::pair<double, uint64_t>, Wave> waves_;  // By time and context.
  double next_wave_ = never;
  std::deque<Bundle> bundles_;
  std::vector<Bundle*> unused_bundles_;
  size_t under_way_ = 0;
  Rank launched_ = 0;

  // For the rank that is joining.
  std::array<Cost, 2> costs_;
  std::vector<Reach> reaches_;
};

}  // namespace ti::flow
