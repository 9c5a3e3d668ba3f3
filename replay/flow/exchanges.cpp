#include "replay/flow/exchanges.h"

#include <bit>

#include "replay/flow/flow_model.h"

namespace ti::flow {
namespace {

constexpr size_t cohort_size = 64;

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

const Seating& Exchanges::seating_of(const Communicator& comm) {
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

Call& Exchanges::call_of(engine::Lane& lane, uint64_t context, const Communicator& comm) {
  auto [entry, is_new] = calls_.try_emplace(context);
  if (!is_new) return entry->second;
  const Seating& seating = seating_of(comm);
  engine::refuse_if_too_dense(part_, lane, comm.size(), seating.cohorts.size());
  return entry->second = {.context = context,
                          .comm = &comm,
                          .seating = &seating,
                          .members = std::vector<Member>(comm.size()),
                          .holds = std::vector<std::array<bool, 2>>(seating.cohorts.size()),
                          .endpoints = std::vector<Endpoint>(part_.reporter != nullptr ? comm.size() : 0),
                          .is_in_background = lane.background,
                          .is_alone = !lane.background && comm.size() == part_.lanes.end(),
                          .origin = lane.clock};
}

void Exchanges::answer(Rank rank, double now, bool stays) {
  auto context = in_background_.find(rank);
  if (context == in_background_.end()) return;
  Call& call = calls_.at(context->second);
  Rank position = call.comm->position_of(rank);
  bundles_.attend(call, position, now, stays);
  Member& member = call.members[position];
  if (!member.waits_to_leave) return;
  member.posted = std::max(member.posted, now);
  leave(call, position);
  --call.open;
  close_if_done(call);
}

double Exchanges::join(engine::Lane& lane, Post* post) {
  engine::PlannedExchange plan = std::move(part_.exchanges.extract({post->context, lane.rank}).mapped());
  refuse_overlap(lane.rank);
  Call& call = call_of(lane, post->context, *plan.comm);
  Rank rank = plan.comm->position_of(lane.rank);
  Member& member = call.members[rank];
  member.post = post;
  member.traits = post->traits;
  member.sends = std::move(plan.sends);
  member.joined = lane.clock;
  call.comers.push_back(rank);
  if (part_.reporter != nullptr) call.endpoints[rank] = engine::Reporter::own_end(*post);
  // A connection carries its messages in single file, so one behind other traffic travels alone.
  part_.lanes.of(lane.rank).requests.for_each([&](const Post* other) {
    call.is_alone &= other->is(engine::trait::complete);
    if (other->is(engine::trait::is_send) && other->holders > 1)
      member.busy_ways.push_back(other->destination);
  });
  std::ranges::sort(member.busy_ways);
  part_.tally.counts.messages += lane.times() * (call.members.size() - 1);
  part_.feed.show_progress();

  bool is_last = call.comers.size() == call.members.size();
  if (is_last) call.is_alone &= bundles_.have_network_to_themselves() && calls_.size() == 1;
  if (call.is_alone) {
    call.record.resize(call.members.size());
    call.record[rank].sends = Precedents::hash_of(member.sends, member.traits);
    if (call.comers.size() == 1 && following_ == nullptr &&
        (call.precedent = precedents_.find(call.comm->id(), rank, call.record[rank].sends)) != nullptr) {
      following_ = &call;
      end_of_leeway_ = call.origin + call.precedent->leeway;
    }
  }
  if (call.precedent == nullptr) {
    bundles_.join(call, rank);
    if (call.is_in_background) in_background_[lane.rank] = call.context;
  } else if (!call.is_alone || call.precedent->members[rank].sends != call.record[rank].sends) {
    drop_precedent(call);
  } else {
    member.posted = member.joined + call.precedent->members[rank].posting;
  }
  double posted = member.posted;
  if (is_last) call.precedent != nullptr ? follow_precedent(call) : conclude_joining(call);
  return posted;
}

void Exchanges::conclude_joining(Call& call) {
  for (Rank rank = 0; rank < call.comm->size(); ++rank) {
    if (!call.is_in_background) call.members[rank].sends = {};
    if (call.members[rank].open == 0) leave(call, rank);
  }
}

// What the members so far have sent sets out late, by no more than the precedent's leeway.
void Exchanges::drop_precedent(Call& call) {
  call.precedent = nullptr;
  following_ = nullptr;
  end_of_leeway_ = never;
  for (Rank rank : call.comers) bundles_.join(call, rank);
}

void Exchanges::follow_precedent(Call& call) {
  double last_joined = call.members[call.comers.back()].joined;
  for (Rank rank = 0; rank < call.comm->size(); ++rank) {
    Ending ending = call.precedent->members[rank].ending;
    ending.done = std::max(call.origin + ending.done, call.members[rank].posted);
    ending.ready = std::min(last_joined, ending.done);
    complete(call, rank, ending);
  }
  following_ = nullptr;
  end_of_leeway_ = never;
  calls_.erase(uint64_t{call.context});
}

void Exchanges::launch(double now, double horizon) {
  if (end_of_leeway_ < horizon) drop_precedent(*following_);
  bundles_.launch(now, horizon);
}

void Exchanges::flow_ended(Post* owner, double now) {
  auto* bundle = static_cast<Bundles::Bundle*>(owner);
  Call& call = *bundle->call;
  bool all_joined = call.joined == call.comm->size();
  auto end_for = [&](bool sends, double overhead) {
    for_each_bit(sends ? bundle->senders : bundle->receivers, [&](int number) {
      Rank rank = call.seating->cohorts[sends ? bundle->from : bundle->to][number];
      Member& member = call.members[rank];
      if (now > member.taken || (now == member.taken && bundle->ready >= member.ending.ready)) {
        Rank peer = sends ? bundle->last_receiver : bundle->last_sender;
        // Within a cohort, the last at the other end may be this very rank.
        if (peer == rank) peer = sends ? bundle->last_sender : bundle->last_receiver;
        member.ending = {0, bundle->ready, bundle->latency, bundle->wire, bundle->bytes, peer, sends};
      }
      member.taken = std::max(member.taken, now) + overhead;
      member.last_end = now;
      if (--member.open == 0 && all_joined) leave(call, rank);
    });
  };
  end_for(true, 0);
  end_for(false, bundle->overhead / std::popcount(bundle->receivers));
  bundles_.recycle(bundle);
  --call.open;
  close_if_done(call);
}

void Exchanges::close_if_done(Call& call) {
  if (call.open != 0 || call.joined < call.comm->size()) return;
  if (call.is_alone)
    precedents_.offer(call.comm->id(), std::move(call.record),
                      call.members[call.comers.back()].joined - call.origin);
  calls_.erase(uint64_t{call.context});
}

// As take_messages has it: a rank pays for its messages in the order that they end, once it has posted all.
void Exchanges::leave(Call& call, Rank rank) {
  Member& member = call.members[rank];
  if (call.is_in_background && member.last_end > member.posted &&
      part_.settings.network.driver != Driver::offloaded && !bundles_.attends(call.comm->member(rank)) &&
      !std::exchange(member.waits_to_leave, true)) {
    ++call.open;
    return;
  }
  Ending ending = member.ending;
  ending.done = std::max(member.taken, member.posted + member.owed);
  ending.was_busy = member.taken <= member.posted + member.owed;
  complete(call, rank, ending);
  if (call.is_in_background) in_background_.erase(call.comm->member(rank));
  if (!call.is_alone) return;
  ending.done -= call.origin;
  call.record[rank].posting = member.posted - member.joined;
  call.record[rank].ending = ending;
}

void Exchanges::complete(Call& call, Rank rank, const Ending& ending) {
  Post* post = call.members[rank].post;
  post->ready = ending.was_busy ? 0 : ending.ready;
  post->wire = ending.was_busy ? 0 : std::min(ending.wire, ending.done - ending.ready);
  post->latency = std::min(ending.was_busy ? never : ending.latency, ending.done - post->ready - post->wire);
  part_.posts.complete(post, ending.done);
  if (part_.reporter != nullptr)
    part_.reporter->exchanged(*post, call.endpoints[ending.sends ? rank : ending.peer],
                              call.endpoints[ending.sends ? ending.peer : rank], ending.bytes);
  part_.posts.let_go(post);
}

}  // namespace ti::flow
