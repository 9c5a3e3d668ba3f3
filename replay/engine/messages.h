// A message's way from its send to its receive. The protocol says when its bytes may move; the model moves
// them.
//
//   begin_send ─▶ model.send ─▶ offer ──┐
//                 model.recv ─▶ receive ┴─▶ match ─▶ model.carry ─▶ arrive ─▶ deliver
//
// An eager message is carried first, and delivered once it has both arrived and matched.
#pragma once

#include "replay/engine/part.h"

namespace ti::engine {

TI_INLINE void deliver(Part& part, Post* send, double time) {
  if (!send->is(trait::complete)) part.posts.complete(send, time);
  if (Post* recv = send->partner) {
    recv->ready = send->ready;
    recv->latency = send->latency;
    recv->wire = send->wire;
    part.posts.complete(recv, time);
    part.posts.let_go(recv);
  }
  part.posts.let_go(send);
}

// The model has carried the post's last byte.
TI_INLINE void arrive(Part& part, Post* post, double time) {
  assert(!(time < post->ready) && "a message arrives after it has left");
  if (post->partner != nullptr || post->is(trait::one_sided)) return deliver(part, post, time);
  assert(post->is(trait::eager) && "only an eager message moves before its receive is posted");
  if (!post->is(trait::complete)) part.posts.complete(post, time);
  post->traits |= trait::arrived;
  post->arrival = time;
}

// Has the model carry the post from when `start` says, given the message's crossings.
template <class M, class StartOf>
TI_INLINE void begin_transfer(M& model, Post* post, StartOf start) {
  Protocols& protocols = model.protocols;
  const Protocols::Size& size =
      protocols.size(protocols.between(post->source, post->destination), post->bytes);
  Start begins = start(protocols.crossings(size, model.latency(post->source, post->destination)));
  post->ready = begins.ready;
  post->latency = begins.latency;
  model.carry(post, size);
}

template <class M>
double envelope_latency(M& model, Rank from, Rank to) {
  return model.protocols.envelope_latency(model.protocols.between(from, to), model.latency(from, to));
}

TI_INLINE void count_message(Part& part, const Lane& lane) {
  part.tally.counts.messages += lane.times();
  if (++part.tally.counts.simulated_messages % (1 << 16) == 0) part.feed.show_progress();
}

template <class M>
TI_INLINE bool begin_send(M& model, Lane& lane, Post* send) {
  count_message(model, lane);
  model.reserve(lane, *send);
  if (send->is(trait::eager))
    begin_transfer(model, send,
                   [&](const Crossings& crossings) { return Start{send->posted, crossings.eager}; });
  return model.send(lane, send);
}

// The target does nothing, so there is no handshake. A get first has to ask.
template <class M>
void begin_one_sided(M& model, Lane& lane, Post* post) {
  count_message(model, lane);
  model.reserve(lane, *post);
  double asking = post->is(trait::is_send) ? 0 : envelope_latency(model, post->destination, post->source);
  begin_transfer(model, post,
                 [&](const Crossings& crossings) { return Start{post->posted, asking + crossings.data}; });
}

template <class M>
TI_INLINE void match(M& model, Post* send, Post* recv) {
  assert(semantics::matches(*send, *recv) && send->destination == recv->destination);
  if (!recv->is(trait::internal) && ((send->bytes > recv->bytes && !recv->is(trait::any_size)) ||
                                     (send->type != recv->type && (send->type | recv->type) >= 0)))
    refuse_mismatch(model, *send, *recv);
  if (model.reporter != nullptr) model.reporter->matched(*send, *recv);
  send->partner = recv;
  recv->bytes = send->bytes;
  recv->traits |= trait::costs_receiver | (send->traits & trait::detached);
  if (model.protocols.has_overheads() && model.protocols.within_host(send->source, send->destination))
    recv->traits |= trait::within_host;

  if (send->is(trait::arrived))
    deliver(model, send, send->arrival);
  else if (!send->is(trait::eager))
    begin_transfer(model, send, [&](const Crossings& crossings) {
      return start_of(crossings, send->posted, recv->posted);
    });
}

template <class M>
[[gnu::noinline]] void complete_probe(M& model, Post* probe, Post& send) {
  probe->ready = send.posted;
  probe->latency = probe->is(trait::instant) ? 0 : envelope_latency(model, send.source, send.destination);
  probe->wire = 0;
  if (model.reporter != nullptr) model.reporter->matched(send, *probe);
  model.posts.complete(probe, send.posted + probe->latency);
  model.posts.let_go(probe);
}

enum class Taker : uint8_t { none, named, wildcard };

// Gives a send to the oldest receive that it matches, or queues it. Probes on the way complete.
template <class M>
TI_INLINE Taker offer(M& model, Post* send) {
  RankState& receiver = model.lanes.of(send->destination);
  while (Post* recv = receiver.receives.take(*send)) {
    if (recv->is(trait::probe)) {
      complete_probe(model, recv, *send);
      continue;
    }
    Taker taker = recv->has_wildcard() ? Taker::wildcard : Taker::named;
    match(model, send, recv);
    return taker;
  }
  receiver.sends_to_it.push(send);
  return Taker::none;
}

// Gives a receive or a probe the oldest send that it matches, or queues it.
template <class M>
TI_INLINE void receive(M& model, Post* recv) {
  RankState& receiver = model.lanes.of(recv->destination);
  bool probing = recv->is(trait::probe);
  Post* send = probing ? receiver.sends_to_it.find(*recv) : receiver.sends_to_it.take(*recv);
  if (send == nullptr)
    receiver.receives.push(recv);
  else if (probing)
    complete_probe(model, recv, *send);
  else
    match(model, send, recv);
}

inline double recv_overhead(const Part& part, const Post& recv) {
  return part.protocols.recv_overhead(recv.destination, part.protocols.protocol(recv.is(trait::within_host)),
                                      recv.bytes, recv.is(trait::detached));
}

}  // namespace ti::engine
