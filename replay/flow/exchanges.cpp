#include "replay/flow/exchanges.h"

#include <bit>

#include "replay/flow/flow_model.h"

namespace ti::flow {
namespace {

constexpr double longest_wave = 0.005;  // Of the call's duration.
constexpr int size_bits = 5;            // Of an amount's mantissa, that a bundle's messages have in common.

template <class Visit>
void for_each_bit(uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

bool is_plain(const Protocol& protocol) {
  return protocol.send_buffer <= 0 && protocol.connect_time <= 0 && protocol.burst <= 0 &&
         protocol.send_load == 0 && !protocol.one_queue;
}

}  // namespace

bool can_merge_exchanges(const Settings& settings, const node::Nodes& nodes) {
  return is_plain(settings.network) && (!settings.within_host || is_plain(*settings.within_host)) &&
         !settings.any_host_has_overheads() && !nodes.any_crowded();
}

const Exchanges::Seating& Exchanges::seating_of(const Communicator& comm) {
  auto [entry, is_new] = seatings_.try_emplace(comm.id());
  Seating& seating = entry->second;
  tsl::robin_map<HostId, uint32_t> open_cohort;
  for (Rank rank = 0; is_new && rank < comm.size(); ++rank) {
    HostId host = part_.protocols.host_of(comm.member(rank));
    auto number = static_cast<uint32_t>(seating.ranks_on_host[host]++ % cohort_size);
    if (number == 0) {
      open_cohort[host] = static_cast<uint32_t>(seating.cohorts.size());
      seating.cohorts.emplace_back();
    }
    seating.seats.push_back({open_cohort[host], number});
    seating.cohorts[open_cohort[host]].push_back(rank);
  }
  return seating;
}

Exchanges::Call& Exchanges::call_of(engine::Lane& lane, uint64_t context, const Communicator& comm) {
  auto [entry, is_new] = calls_.try_emplace(context);
  if (!is_new) return entry->second;
  const Seating& seating = seating_of(comm);
  engine::refuse_if_too_dense(part_, lane, comm.size(), seating.cohorts.size());
  return entry->second = {.context = context,
                          .comm = &comm,
                          .seating = &seating,
                          .members = std::vector<Member>(comm.size()),
                          .holds = std::vector<std::array<bool, 2>>(seating.cohorts.size()),
                          .origin = lane.clock};
}

// As Translator::send and recv_overhead have it.
TI_INLINE const Exchanges::Cost& Exchanges::cost_of(bool within_host, int64_t bytes) {
  Cost& cost = costs_[within_host ? 1 : 0];
  if (cost.bytes == bytes) return cost;
  Protocols& protocols = part_.protocols;
  const Protocol& protocol = protocols.protocol(within_host);
  cost = {bytes, protocols.size(protocol, bytes), delivery_of(protocol, bytes, SendMode::standard, false)};
  if (!protocols.has_overheads()) return cost;
  bool detached = cost.delivery != Delivery::rendezvous;
  cost.before = protocols.send_overhead(0, protocol, bytes, false, detached);
  cost.after = cost.delivery == Delivery::eager ? protocols.send_tail(protocol) : 0;
  cost.receiving = protocols.recv_overhead(0, protocol, bytes, detached);
  return cost;
}

// `other` is the one of the two that is not joining.
TI_INLINE Exchanges::Reach& Exchanges::reach(const Call& call, Rank from, Rank to, Rank other) {
  Reach& reach = reaches_[call.seating->seats[other].cohort];
  if (reach.is_known) return reach;
  Way way{call.comm->member(from), call.comm->member(to)};
  double latency = network_.latency(way);
  const Path& path = network_.path(way, 1);
  return reach = {true,
                  part_.protocols.within_host(way.from, way.to),
                  network_.is_through_memory(way),
                  latency,
                  path.least_amount,
                  path.seconds_alone(1)};
}

// Gives `visit` each receiver, when its message is posted, its cost and its reach. Returns when all are.
template <class Visit>
double Exchanges::for_each_send(Call& call, Rank rank, Visit visit) {
  const Member& member = call.members[rank];
  Rank size = call.comm->size();
  double time = member.joined;
  for (Rank turn = 0; turn + 1 < size; ++turn) {
    Rank to = member.sends.receiver(rank, turn, size);
    Reach& its_reach = reach(call, rank, to, to);
    const Cost& cost = cost_of(its_reach.within_host, member.sends.bytes_to(to));
    time += cost.before;
    visit(to, time, cost, its_reach);
    time += cost.after;
  }
  return time;
}

void Exchanges::add_load(Call& call, Way way, double amount, double share) {
  const Path& path = network_.path(way, share);
  for (auto [link, weight] : path.demand.weights) {
    double seconds = amount * path.penalty * weight / network_.shared_bandwidth(link);
    call.least_duration = std::max(call.least_duration, call.busy_seconds[link] += seconds);
  }
}

// Finds how long the call takes at least, from the ranks so far.
void Exchanges::weigh(Call& call, Rank rank) {
  Member& member = call.members[rank];
  Rank from = call.comm->member(rank);
  HostId host = part_.protocols.host_of(from);
  // Where all send alike, a host's first rank stands for its others.
  bool is_uniform = member.sends.is_uniform();
  bool counts = !is_uniform || call.hosts_counted.try_emplace(host).second;
  double neighbours = is_uniform ? call.seating->ranks_on_host.at(host) - 1 : 0;
  double gaps = 0;
  member.posted = for_each_send(call, rank, [&](Rank to, double, const Cost& cost, Reach& its_reach) {
    if (!counts) return;
    double amount = std::max(cost.size.amount, its_reach.least_amount);
    if (its_reach.by_receiver)
      add_load(call, {from, call.comm->member(to)}, amount * std::max(neighbours, 1.0),
               share_in_memory(member, cost));
    else
      its_reach.amount += amount * (neighbours + 1);
    if (double gap = cost.size.protocol->send_gap;
        cost.delivery == Delivery::eager && amount * its_reach.seconds_for_a_byte < gap)
      gaps += gap;
  });
  for (size_t cohort = 0; counts && cohort < reaches_.size(); ++cohort)
    if (reaches_[cohort].amount > 0)
      add_load(call, {from, call.comm->member(call.seating->cohorts[cohort][0])}, reaches_[cohort].amount, 1);
  call.least_duration = std::max({call.least_duration, gaps, member.posted - member.joined});
  // Powers of two, so that the waves of a later, longer estimate are among those of an earlier one.
  wave_length_ = std::exp2(std::floor(std::log2(std::max(call.least_duration * longest_wave, 1e-12))));
}

Exchanges::Bundle* Exchanges::find_bundle(Call& call, double wave, uint64_t key, Rank from, Rank to,
                                          bool is_single) {
  Wave& its_wave = waves_[{wave, call.context}];
  next_wave_ = std::min(next_wave_, wave);
  Bundle* single = nullptr;
  Bundle*& bundle = is_single ? single : its_wave.by_key[key];
  if (bundle != nullptr) return bundle;
  if (unused_bundles_.empty()) unused_bundles_.push_back(&bundles_.emplace_back());
  bundle = its_wave.bundles.emplace_back(unused_bundles_.back());
  unused_bundles_.pop_back();
  *bundle = {{},
             &call,
             key,
             wave,
             {call.comm->member(from), call.comm->member(to)},
             is_single,
             call.seating->seats[from].cohort,
             call.seating->seats[to].cohort};
  bundle->traits = engine::trait::in_memory;  // With no waiter.
  ++call.bundles;
  return bundle;
}

TI_INLINE void Exchanges::add(Call& call, Rank from, Rank to, Start start, const Cost& cost, Reach& reach) {
  Member& sender = call.members[from];
  Seat source = call.seating->seats[from];
  Seat destination = call.seating->seats[to];
  double amount = std::max(cost.size.amount, reach.least_amount);
  double due = start.ready + start.latency;
  auto wave = [&] { return call.origin + std::ceil((due - call.origin) / wave_length_) * wave_length_; };
  // No call that fits in memory has four million ranks.
  uint64_t route = uint64_t{source.cohort} << 23 | (reach.by_receiver ? 1U << 22 | to : destination.cohort);
  uint64_t key = route << (11 + size_bits) | std::bit_cast<uint64_t>(amount) >> (52 - size_bits);

  Bundle* bundle = reach.latest;
  if (!sender.busy_ways.empty() && std::ranges::binary_search(sender.busy_ways, call.comm->member(to)))
    bundle = find_bundle(call, wave(), key, from, to, true);
  else if (bundle == nullptr || bundle->key != key || due > bundle->wave ||
           due <= bundle->wave - wave_length_)
    bundle = reach.latest = find_bundle(call, wave(), key, from, to, false);

  bundle->count += 1;
  bundle->amount += amount;
  if (reach.by_receiver) bundle->in_memory += share_in_memory(sender, cost);
  if (cost.receiving > 0) {
    bundle->overhead += cost.receiving;
    call.members[to].owed += cost.receiving;
  }
  bundle->ready = std::max(bundle->ready, start.ready);
  auto seat = [](uint64_t& seats, uint32_t number, Member& member) {
    if ((seats >> number & 1) == 0) ++member.bundles;
    seats |= uint64_t{1} << number;
  };
  seat(bundle->receivers, destination.number, call.members[to]);
  if (cost.delivery == Delivery::rendezvous) seat(bundle->senders, source.number, sender);
}

// For a message that waits for its receive, once both ranks have joined.
TI_INLINE void Exchanges::add_held(Call& call, Rank from, Rank to, double sent, const Cost& cost,
                                   Reach& reach) {
  Crossings crossings = part_.protocols.crossings(cost.size, reach.latency);
  Start start = start_of(crossings, sent, call.members[to].joined);
  // A rank that is posting does not attend: progress.h.
  Driver driver = cost.size.protocol->driver;
  if (driver >= Driver::receiver)
    start.latency =
        std::max(start.latency, call.members[to].posted + crossings.signal + crossings.data - start.ready);
  if (driver == Driver::both_ranks)
    start.latency = std::max(start.latency, call.members[from].posted + crossings.data - start.ready);
  add(call, from, to, start, cost, reach);
}

void Exchanges::send_all(Call& call, Rank rank) {
  Rank sender = call.comm->member(rank);
  for_each_send(call, rank, [&](Rank to, double sent, const Cost& cost, Reach& its_reach) {
    if (cost.delivery != Delivery::eager) {
      if (call.members[to].post != nullptr) return add_held(call, rank, to, sent, cost, its_reach);
      call.holds[call.seating->seats[rank].cohort][is_on_one_host(call, rank, to)] = true;
      return;
    }
    double latency = part_.protocols.crossings(cost.size, its_reach.latency).eager;
    if (double gap = cost.size.protocol->send_gap; gap > 0) {
      double seconds = std::max(cost.size.amount, its_reach.least_amount) * its_reach.seconds_for_a_byte;
      latency += network_.connections().wait_for_gap(sender, seconds, gap, sent);
    }
    add(call, rank, to, {sent, latency}, cost, its_reach);
  });
}

void Exchanges::release_held(Call& call, Rank rank) {
  Rank size = call.comm->size();
  for (size_t cohort = 0; cohort < call.holds.size(); ++cohort) {
    const std::vector<Rank>& senders = call.seating->cohorts[cohort];
    if (!call.holds[cohort][is_on_one_host(call, senders[0], rank)]) continue;
    for (Rank from : senders) {
      const Member& sender = call.members[from];
      if (sender.post == nullptr || from == rank) continue;
      Reach& its_reach = reach(call, from, rank, from);
      const Cost& cost = cost_of(its_reach.within_host, sender.sends.bytes_to(rank));
      if (cost.delivery == Delivery::eager) continue;
      double share_posted = (sender.sends.turn_of(from, rank, size) + 1.0) / (size - 1);
      add_held(call, from, rank, sender.joined + (sender.posted - sender.joined) * share_posted, cost,
               its_reach);
    }
  }
}

double Exchanges::join(engine::Lane& lane, Post* post) {
  engine::PlannedExchange plan = std::move(part_.exchanges.extract({post->context, lane.rank}).mapped());
  Call& call = call_of(lane, post->context, *plan.comm);
  Rank rank = plan.comm->position_of(lane.rank);
  Member& member = call.members[rank];
  member.post = post;
  member.traits = post->traits;
  member.sends = std::move(plan.sends);
  member.joined = lane.clock;
  // A connection carries its messages in single file, so one behind other traffic travels alone.
  part_.lanes.of(lane.rank).requests.for_each([&](const Post* other) {
    if (other->is(engine::trait::is_send) && other->holders > 1)
      member.busy_ways.push_back(other->destination);
  });
  std::ranges::sort(member.busy_ways);

  reaches_.assign(call.seating->cohorts.size(), {});
  weigh(call, rank);
  send_all(call, rank);
  reaches_.assign(reaches_.size(), {});
  release_held(call, rank);

  part_.tally.counts.messages += lane.times() * (call.members.size() - 1);
  part_.feed.show_progress();
  if (++call.joined < call.comm->size()) return member.posted;
  for (Member& each : call.members) {
    each.sends = {};
    if (each.bundles == 0) leave(each);
  }
  return member.posted;
}

void Exchanges::launch(double now, double horizon) {
  for (; !waves_.empty() && waves_.begin()->first.first < horizon; waves_.erase(waves_.begin())) {
    for (Bundle* bundle : waves_.begin()->second.bundles) {
      const Path& path =
          network_.path_of_many(network_.path(bundle->way, bundle->in_memory / bundle->count), bundle->count);
      // A bundle is a connection of its own.
      Way way = bundle->is_single ? bundle->way : Way{-1, launched_ = (launched_ + 1) & INT32_MAX};
      network_.launch({bundle, way}, path, bundle->amount / bundle->count, 0, now);
    }
  }
  next_wave_ = waves_.empty() ? never : waves_.begin()->first.first;
}

void Exchanges::flow_ended(Post* owner, double now) {
  auto* bundle = static_cast<Bundle*>(owner);
  Call& call = *bundle->call;
  bool all_joined = call.joined == call.comm->size();
  auto end_for = [&](uint32_t cohort, uint64_t seats, double overhead) {
    for_each_bit(seats, [&](int number) {
      Member& member = call.members[call.seating->cohorts[cohort][number]];
      if (now > member.taken) member.last_ready = 0;
      if (now >= member.taken) member.last_ready = std::max(member.last_ready, bundle->ready);
      member.taken = std::max(member.taken, now) + overhead;
      if (--member.bundles == 0 && all_joined) leave(member);
    });
  };
  end_for(bundle->from, bundle->senders, 0);
  end_for(bundle->to, bundle->receivers, bundle->overhead / std::popcount(bundle->receivers));
  unused_bundles_.push_back(bundle);
  if (--call.bundles == 0 && all_joined) calls_.erase(call.context);
}

// As take_messages has it: a rank pays for its messages in the order that they end, once it has posted all.
void Exchanges::leave(const Member& member) {
  Post* post = member.post;
  post->ready = member.taken > member.posted + member.owed ? member.last_ready : 0;
  post->latency = post->wire = 0;
  part_.posts.complete(post, std::max(member.taken, member.posted + member.owed));
  part_.posts.let_go(post);
}

}  // namespace ti::flow
