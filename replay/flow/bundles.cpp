#include "replay/flow/bundles.h"

#include <bit>

namespace ti::flow {
namespace {

constexpr double longest_wave = 0.005;  // Of the call's duration.
constexpr int size_bits = 5;            // Of an amount's mantissa, that a bundle's messages have in common.

}  // namespace

// As Translator::send and recv_overhead have it.
TI_INLINE const Bundles::Cost& Bundles::cost_of(bool within_host, int64_t bytes) {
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
TI_INLINE Bundles::Reach& Bundles::reach(const Call& call, Rank from, Rank to, Rank other) {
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
double Bundles::for_each_send(Call& call, Rank rank, Visit visit) {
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

void Bundles::add_load(Call& call, Way way, double amount, double share) {
  const Path& path = network_.path(way, share);
  for (auto [link, weight] : path.demand.weights) {
    double seconds = amount * path.penalty * weight / network_.shared_bandwidth(link);
    call.least_duration = std::max(call.least_duration, call.busy_seconds[link] += seconds);
  }
}

// Finds how long the call takes at least, from the ranks so far.
void Bundles::weigh(Call& call, Rank rank) {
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
  call.wave_length = std::exp2(std::floor(std::log2(std::max(call.least_duration * longest_wave, 1e-12))));
}

Bundles::Bundle* Bundles::find_bundle(Call& call, double wave, uint64_t key, Rank from, Rank to,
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
  bundle->last_sender = from;
  bundle->last_receiver = to;
  bundle->traits = engine::trait::in_memory;  // With no waiter.
  ++call.open;
  return bundle;
}

TI_INLINE void Bundles::add(Call& call, Rank from, Rank to, Start start, const Cost& cost, Reach& reach) {
  Member& sender = call.members[from];
  Seat source = call.seating->seats[from];
  Seat destination = call.seating->seats[to];
  double amount = std::max(cost.size.amount, reach.least_amount);
  double due = start.ready + start.latency;
  auto wave = [&] {
    return call.origin + std::ceil((due - call.origin) / call.wave_length) * call.wave_length;
  };
  // No call that fits in memory has four million ranks.
  uint64_t route = uint64_t{source.cohort} << 23 | (reach.by_receiver ? 1U << 22 | to : destination.cohort);
  uint64_t key = route << (11 + size_bits) | std::bit_cast<uint64_t>(amount) >> (52 - size_bits);

  Bundle* bundle = reach.latest;
  if (!sender.busy_ways.empty() && std::ranges::binary_search(sender.busy_ways, call.comm->member(to)))
    bundle = find_bundle(call, wave(), key, from, to, true);
  else if (bundle == nullptr || bundle->key != key || due > bundle->wave ||
           due <= bundle->wave - call.wave_length)
    bundle = reach.latest = find_bundle(call, wave(), key, from, to, false);

  bundle->count += 1;
  bundle->amount += amount;
  if (reach.by_receiver) bundle->in_memory += share_in_memory(sender, cost);
  if (cost.receiving > 0) {
    bundle->overhead += cost.receiving;
    call.members[to].owed += cost.receiving;
  }
  if (start.ready >= bundle->ready) {
    std::tie(bundle->ready, bundle->latency, bundle->bytes) =
        std::tie(start.ready, start.latency, cost.bytes);
    std::tie(bundle->last_sender, bundle->last_receiver) = std::tie(from, to);
  }
  auto seat = [](uint64_t& seats, uint32_t number, Member& member) {
    if ((seats >> number & 1) == 0) ++member.open;
    seats |= uint64_t{1} << number;
  };
  seat(bundle->receivers, destination.number, call.members[to]);
  if (cost.delivery == Delivery::rendezvous) seat(bundle->senders, source.number, sender);
}

// For a message that waits for its receive, once both ranks have joined. From the last two times on, its
// receiver and its sender attend. A rank that is posting does not: progress.h.
TI_INLINE void Bundles::add_held(Call& call, Rank from, Rank to, double sent, double answered, double written,
                                 const Cost& cost, Reach& reach) {
  Crossings crossings = part_.protocols.crossings(cost.size, reach.latency);
  Start start = start_of(crossings, sent, call.members[to].joined);
  Driver driver = cost.size.protocol->driver;
  if (driver >= Driver::receiver)
    start.latency = std::max(start.latency, answered + crossings.signal + crossings.data - start.ready);
  if (driver == Driver::both_ranks)
    start.latency = std::max(start.latency, written + crossings.data - start.ready);
  add(call, from, to, start, cost, reach);
}

void Bundles::send_all(Call& call, Rank rank) {
  Rank sender = call.comm->member(rank);
  for_each_send(call, rank, [&](Rank to, double sent, const Cost& cost, Reach& its_reach) {
    Member& receiver = call.members[to];
    bool answers = call.is_in_background && receiver.has_joined &&
                   receiver.answered + 1 == call.comers.size() && attends(call.comm->member(to));
    if (answers) ++receiver.answered;
    if (cost.delivery != Delivery::eager) {
      if (needs_answer(call, cost)) {
        ++call.members[rank].open;
        ++receiver.open;
        ++call.open;
        if (answers) take_answer(call, rank, to, sent, 0, cost, its_reach);
      } else if (receiver.has_joined) {
        add_held(call, rank, to, sent, receiver.posted, call.members[rank].posted, cost, its_reach);
      } else {
        call.holds[call.seating->seats[rank].cohort][is_on_one_host(call, rank, to)] = true;
      }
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

double Bundles::sent_at(const Call& call, Rank from, Rank to) const {
  const Member& sender = call.members[from];
  Rank size = call.comm->size();
  return sender.joined +
         (sender.posted - sender.joined) * (sender.sends.turn_of(from, to, size) + 1.0) / (size - 1);
}

void Bundles::release_held(Call& call, Rank rank) {
  reaches_.assign(reaches_.size(), {});
  for (size_t cohort = 0; cohort < call.holds.size(); ++cohort) {
    const std::vector<Rank>& senders = call.seating->cohorts[cohort];
    if (!call.holds[cohort][is_on_one_host(call, senders[0], rank)]) continue;
    for (Rank from : senders) {
      const Member& sender = call.members[from];
      if (!sender.has_joined || from == rank) continue;
      Reach& its_reach = reach(call, from, rank, from);
      const Cost& cost = cost_of(its_reach.within_host, sender.sends.bytes_to(rank));
      if (cost.delivery != Delivery::eager && !needs_answer(call, cost))
        add_held(call, from, rank, sent_at(call, from, rank), call.members[rank].posted, sender.posted, cost,
                 its_reach);
    }
  }
}

void Bundles::answer_comers(Call& call, Rank rank, double now, bool stays) {
  Member& member = call.members[rank];
  if (member.answered < call.comers.size()) reaches_.assign(call.seating->cohorts.size(), {});
  for (; member.answered < call.comers.size(); ++member.answered) {
    Rank from = call.comers[member.answered];
    if (from == rank) continue;
    Reach& its_reach = reach(call, from, rank, from);
    const Cost& cost = cost_of(its_reach.within_host, call.members[from].sends.bytes_to(rank));
    if (cost.delivery == Delivery::eager || !needs_answer(call, cost)) continue;
    double sent = sent_at(call, from, rank);
    // A rank that only looks would answer some of the senders, and not in this order.
    if (!stays && sent + part_.protocols.crossings(cost.size, its_reach.latency).signal > now)
      throw engine::Overlapped();
    take_answer(call, from, rank, sent, now, cost, its_reach);
  }
}

void Bundles::take_answer(Call& call, Rank from, Rank to, double sent, double now, const Cost& cost,
                          Reach& reach) {
  Member& sender = call.members[from];
  if (cost.size.protocol->driver == Driver::both_ranks && !attends(call.comm->member(from))) {
    sender.answers.push_back(to);
    sender.last_answer = std::max({sender.last_answer, sent, now});
    return;
  }
  send_answered(call, from, to, sent, now, 0, cost, reach);
}

void Bundles::write_answered(Call& call, Rank rank, double now, bool stays) {
  Member& member = call.members[rank];
  if (member.answers.empty()) return;
  if (!stays && member.last_answer > now) throw engine::Overlapped();
  reaches_.assign(call.seating->cohorts.size(), {});
  for (Rank to : std::exchange(member.answers, {})) {
    Reach& its_reach = reach(call, rank, to, to);
    const Cost& cost = cost_of(its_reach.within_host, member.sends.bytes_to(to));
    send_answered(call, rank, to, sent_at(call, rank, to), std::min(member.last_answer, now), now, cost,
                  its_reach);
  }
}

void Bundles::send_answered(Call& call, Rank from, Rank to, double sent, double answered, double written,
                            const Cost& cost, Reach& reach) {
  add_held(call, from, to, sent, answered, written, cost, reach);
  --call.members[from].open;
  --call.members[to].open;
  --call.open;
}

void Bundles::join(Call& call, Rank rank) {
  call.members[rank].has_joined = true;
  ++call.joined;
  reaches_.assign(call.seating->cohorts.size(), {});
  weigh(call, rank);
  send_all(call, rank);
  release_held(call, rank);
  if (call.is_in_background && attends(call.comm->member(rank)))
    answer_comers(call, rank, call.members[rank].joined, true);
}

void Bundles::attend(Call& call, Rank rank, double now, bool stays) {
  answer_comers(call, rank, now, stays);
  write_answered(call, rank, now, stays);
}

void Bundles::launch(double now, double horizon) {
  for (; !waves_.empty() && waves_.begin()->first.first < horizon; waves_.erase(waves_.begin())) {
    for (Bundle* bundle : waves_.begin()->second.bundles) {
      const Path& single = network_.path(bundle->way, bundle->in_memory / bundle->count);
      bundle->wire = single.seconds_alone(bundle->amount / bundle->count);
      // A bundle is a connection of its own.
      Way way = bundle->is_single ? bundle->way : Way{-1, launched_ = (launched_ + 1) & INT32_MAX};
      network_.launch({bundle, way}, bundle->way, bundle->count, network_.path_of_many(single, bundle->count),
                      bundle->amount / bundle->count, 0, now);
      ++under_way_;
    }
  }
  next_wave_ = waves_.empty() ? never : waves_.begin()->first.first;
}

}  // namespace ti::flow
