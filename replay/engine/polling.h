// SimGrid's tests and polls. Its text does not say how they came out, so the replay looks, as SimGrid's does.
// Each look costs time, and more after each failure.
//
// A test is Op::test and Op::test_look. Polling is rounds of Op::poll_work and Op::poll_look. After very many
// rounds it goes on with a probe, a settle and Op::poll_rest, which block, so that a message that never comes
// is a deadlock and not a replay without end.
#pragma once

#include <cmath>

#include "replay/engine/messages.h"

namespace ti::engine {

// SimGrid keeps one count for all ranks, which needs them to run in time order.
template <class M>
Backoff& backoff_of(M& model, RankState& rank) {
  return M::in_time_order ? model.shared_backoff : rank.rare().backoff;
}

template <class M>
bool poll_work(M& model, RankState& rank) {
  double seconds = static_cast<double>(backoff_of(model, rank).polls + 1) * model.settings.iprobe_seconds;
  return seconds <= 0 || model.compute(rank, seconds);
}

template <class M>
void poll_look(M& model, RankState& rank, const Instruction& instruction) {
  constexpr uint32_t most_rounds = 2000;
  constexpr uint32_t instructions_of_a_round = 2;
  constexpr uint32_t instructions_that_block = 3;
  const Post* send = rank.sends_to_it.find({rank.program.context, instruction.peer, instruction.tag});
  bool found = send != nullptr && send->posted <= rank.clock;
  int64_t& failures = backoff_of(model, rank).polls;
  failures = found || !model.settings.grow_injected_times ? 0 : failures + 1;
  RareRankState& rare = rank.rare();
  if (!found && ++rare.polling_rounds < most_rounds) {
    rank.program.next -= instructions_of_a_round;
    return;
  }
  if (found) rank.program.next += instructions_that_block;
  rare.polling_rounds = 0;
  rare.polling_since = rank.clock;
}

// To the end of the round in which the message came. Rounds of k, k + 1… periods sum to a quadratic.
template <class M>
bool poll_rest(M& model, RankState& rank) {
  auto skipped = static_cast<double>(std::exchange(backoff_of(model, rank).polls, 0));
  double period = model.settings.iprobe_seconds;
  if (period <= 0) return true;
  double since = rank.rare().polling_since;
  double periods = std::max(1.0, std::ceil((rank.clock - since) / period));
  if (model.settings.grow_injected_times) {
    double before = skipped * (skipped + 1) / 2;
    double rounds = std::ceil((std::sqrt(8 * (before + periods) + 1) - 1) / 2);
    periods = rounds * (rounds + 1) / 2 - before;
  }
  return model.delay(rank, Activity::overhead, since + periods * period);
}

// A request that an earlier test has ended only leaves its queue, at no cost.
template <class M>
bool begin_test(M& model, RankState& rank, const Instruction& instruction) {
  Post*& post = rank.rare().under_test = nullptr;
  rank.requests.take(instruction.selection(), [&](Post* selected) {
    selected->is(trait::tested) ? model.posts.let_go(selected) : void(post = selected);
  });
  if (post == nullptr) {
    ++rank.program.next;  // There is nothing to look at.
    return true;
  }
  auto periods = static_cast<double>(backoff_of(model, rank).tests + 1);
  return model.delay(rank, Activity::overhead,
                     rank.clock + model.settings.sleep(periods * model.settings.test_seconds));
}

template <class M>
bool end_test(M& model, RankState& rank) {
  Post* post = rank.rare().under_test;
  (void)rank.requests.keep(post, no_request);
  // Where lanes run ahead, a message that ends at this very instant may or may not be known yet. So it counts
  // only if it was complete when it was posted.
  bool ended =
      post->is(trait::complete) &&
      (M::in_time_order ? post->done <= rank.clock : post->done < rank.clock || post->done == post->posted);
  int64_t& failures = backoff_of(model, rank).tests;
  failures = ended || !model.settings.grow_injected_times ? 0 : failures + 1;
  if (!ended) return true;

  double time = rank.clock + (post->is(trait::costs_receiver) ? recv_overhead(model, *post) : 0);
  if (model.reporter != nullptr) model.reporter->delivered(rank, *post, time);
  post->traits = (post->traits & ~trait::costs_receiver) | trait::tested;
  return model.delay(rank, Activity::overhead, time);
}

}  // namespace ti::engine
