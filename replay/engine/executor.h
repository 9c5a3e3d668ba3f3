// Runs a lane's instructions on a model. Each function that returns a bool gives false if the lane has to
// stop.
//
// A common action runs as it is lowered, and only what is left when the lane stops is stored. Other actions
// are stored whole, and then run.
#pragma once

#include "replay/engine/polling.h"
#include "replay/engine/settle.h"
#include "replay/engine/translator.h"

namespace ti::engine {

// Until the lane stops or ends.
template <Model M>
void run(M& model, Lane& lane);

TI_INLINE void keep(Part& part, Lane& lane, Post* post, const Instruction& instruction) {
  switch (instruction.keep) {
    case Keep::awaited: return Posts::await(lane, post);
    case Keep::call: return lane.posted.push(post);
    case Keep::request:
      assert(!lane.background && "only a rank's own program makes requests");
      if (Post* forgotten = static_cast<RankState&>(lane).requests.keep(post, instruction.request))
        part.posts.let_go(forgotten);
      return;
    case Keep::window: return part.lanes.of(lane.rank).requests.keep_in_window(post, instruction.peer);
    case Keep::nowhere: return part.posts.let_go(post);
  }
}

// Null if the post has no peer, and so is complete already.
TI_INLINE Post* begin_post(Part& part, Lane& lane, const Instruction& instruction) {
  Post* post = part.posts.make(lane, instruction);
  bool has_peer = instruction.peer != proc_null;
  if (!has_peer || post->is_complete_once_posted()) part.posts.complete(post, lane.clock);
  keep(part, lane, post, instruction);
  if (has_peer) return post;
  part.posts.let_go(post);
  return nullptr;
}

template <class M>
Lane& spawn(M& model, Lane& parent, const Instruction& instruction) {
  Post* request = model.posts.make(parent, instruction);
  keep(model, parent, request, instruction);
  Lane& lane = model.lanes.spawn(parent, request);
  model.spawned(parent, lane);
  return lane;
}

// `cause` is the lane that has let go of the lock.
inline void grant_lock(Part& part, Post* wait, const Lane& cause, double now) {
  if (part.reporter != nullptr) part.reporter->caused(*wait, cause);
  wait->ready = now;
  deliver(part, wait, now);
}

inline void use_lock(Part& part, Lane& lane, const Instruction& instruction) {
  bool exclusive = instruction.op == Op::lock_exclusive;
  if (instruction.op == Op::unlock) {
    for (Post* wait : part.locks.release(instruction.window, instruction.peer))
      grant_lock(part, wait, lane, lane.clock);
  } else if (!part.locks.acquire(instruction.window, instruction.peer, exclusive)) {
    Post* wait = part.posts.make(lane, {.traits = trait::background, .peer = proc_null});
    Posts::await(lane, wait);
    part.locks.wait(instruction.window, instruction.peer, exclusive, wait);
  }
}

// For when nothing can run. False if nobody waits for a lock.
inline bool grant_lock_regardless(Part& part, double now) {
  Post* wait = part.locks.grant_regardless();
  if (wait == nullptr) return false;
  part.job.warnings.add(
      "a rank holds a window's lock until another has the same lock, which works only where the library "
      "takes locks late; the replay lets both hold it");
  grant_lock(part, wait, *wait->waiter, now);
  return true;
}

template <class M>
[[gnu::noinline]] bool execute_rare(M& model, Lane& lane, Instruction instruction) {
  RankState& rank = model.lanes.of(lane.rank);
  switch (instruction.op) {
    case Op::sleep: return model.delay(lane, Activity::sleep, lane.clock + instruction.seconds);
    case Op::copy:
    case Op::reduce: {
      Step::Op work = instruction.op == Op::copy ? Step::Op::copy : Step::Op::reduce;
      return model.use_memory(lane, instruction.bytes, model.settings.seconds_to(work, instruction.bytes));
    }
    case Op::polled: model.polled(rank, instruction.level); return true;
    case Op::one_sided:
      if (Post* post = begin_post(model, lane, instruction)) begin_one_sided(model, lane, post);
      return true;
    case Op::exchange:
      if constexpr (M::in_time_order) return model.exchange(lane, begin_post(model, lane, instruction));
      return true;
    case Op::flush:
      rank.requests.take_from_window(instruction.window, instruction.peer, [&](Post* post) {
        if (post->is(trait::is_send) && post->destination != proc_null) post->traits |= instruction.traits;
        Posts::await(lane, post);
      });
      return true;
    case Op::lock_shared:
    case Op::lock_exclusive:
    case Op::unlock:
      if (M::in_time_order) use_lock(model, lane, instruction);
      return true;
    case Op::release:
      rank.requests.take(instruction.selection(), [&](Post* post) { model.posts.let_go(post); });
      return true;
    case Op::test: model.polled(rank, 1); return begin_test(model, rank, instruction);
    case Op::test_look: return end_test(model, rank);
    case Op::poll_work: model.polled(rank, 1); return poll_work(model, rank);
    case Op::poll_look: poll_look(model, rank, instruction); return true;
    case Op::poll_rest: return poll_rest(model, rank);
    case Op::next_page: translate_next_page(model, lane); return true;
    case Op::spawn: run(model, spawn(model, lane, instruction)); return true;
    case Op::mark_round:
      model.repeats.pass(rank, Repeated::rounds, static_cast<LoopCut::Mark>(instruction.peer),
                         {model.job.cuts.rounds.window, instruction.copies});
      return true;
    case Op::mark_init: mark_init(rank); return true;
    default: mark_phase(rank, static_cast<int32_t>(instruction.level)); return true;
  }
}

template <class M>
TI_INLINE bool execute(M& model, Lane& lane, const Instruction& instruction) {
  auto await = [&lane](Post* post) __attribute__((always_inline)) { Posts::await(lane, post); };
  switch (instruction.op) {
    case Op::compute: return model.compute(lane, instruction.seconds);
    case Op::overhead: return model.delay(lane, Activity::overhead, lane.clock + instruction.seconds);
    case Op::send: {
      Post* post = begin_post(model, lane, instruction);
      return post == nullptr || begin_send(model, lane, post);
    }
    case Op::recv:
      if (Post* post = begin_post(model, lane, instruction)) model.recv(post);
      return true;
    case Op::settle: return settle(model, lane);
    case Op::await_posted: lane.posted.drain(await); return true;
    case Op::await_oldest:
      if (Post* post = lane.posted.pop()) await(post);
      return true;
    case Op::await:
      assert(!lane.background && "only a rank's own program waits for requests");
      static_cast<RankState&>(lane).requests.take(instruction.selection(), await);
      return true;
    default: return execute_rare(model, lane, instruction);
  }
}

// What a wildcard or a test finds depends on when it looks.
template <class M>
TI_INLINE bool must_wait_its_turn(M& model, Lane& lane, const Instruction& instruction) {
  bool matches = instruction.op == Op::recv || instruction.op == Op::poll_look;
  bool wildcard = matches && (instruction.peer == any_source || instruction.tag == any_tag);
  bool looks = instruction.op == Op::test_look || instruction.op == Op::poll_look;
  return (wildcard || looks) && !model.in_turn(lane, wildcard);
}

// Runs what is left of the lane's program.
template <class M>
bool resume(M& model, Lane& lane) {
  // A rank keeps room for this many between actions.
  constexpr size_t most_kept = 64;
  Program& program = lane.program;
  while (program.next < program.instructions.size())
    if (must_wait_its_turn(model, lane, program.instructions[program.next]) ||
        !execute(model, lane, program.instructions[program.next++]))
      return false;
  program.next = 0;
  program.instructions.clear();
  if (program.instructions.capacity() > most_kept) program.instructions.shrink_to_fit();
  return true;
}

// Runs instructions as they come, and stores those that come after the lane has stopped.
template <class M>
struct Runner {
  M* model;
  Lane* lane;
  bool stopped = false;

  TI_INLINE void put(const Instruction& instruction) {
    stopped = stopped || must_wait_its_turn(*model, *lane, instruction);
    if (stopped)
      lane->program.put(instruction);
    else
      stopped = !execute(*model, *lane, instruction);
  }
};

// For when nothing can run. A trace has the calls of a rank's threads in one order, which must not become a
// rule that the program never had. So a call that blocked only its own thread moves to the background, and
// its rank goes on, no earlier than `now`. False if there is no such call.
template <Model M>
bool let_other_threads_go_on(M& model, double now) {
  if (!model.has_threads) return false;
  for (RankState& rank : model.lanes.ranks()) {
    if (!rank.blocks_one_thread()) continue;
    Lane& call = spawn(model, rank, {Op::spawn, {Keep::nowhere}, trait::background, proc_null});
    std::swap(call.posted, rank.posted);
    std::swap(call.awaited, rank.awaited);
    std::swap(call.outstanding, rank.outstanding);
    std::swap(call.settling, rank.settling);
    for (Post* post : call.awaited) post->waiter = &call;
    model.lanes.spend(rank, Activity::overhead, now);
    model.posts.runnable.push_back(&rank);
  }
  return !model.posts.runnable.empty();
}

template <Model M>
void run(M& model, Lane& lane) {
  auto finish_program = [&] { return lane.program.instructions.empty() || resume(model, lane); };
  if (std::exchange(lane.settling, false) && !settle(model, lane)) return;
  if (!finish_program()) return;
  if (lane.background) {
    Post* request = model.lanes.retire(static_cast<BackgroundLane&>(lane));
    request->ready = lane.clock;
    return deliver(model, request, lane.clock);
  }
  auto& rank = static_cast<RankState&>(lane);
  assert(rank.stage != RankState::Stage::ended && "a rank that has ended never wakes");
  if (rank.stage == RankState::Stage::running) {
    while (const Action* action = model.feed.next(rank)) {
      Translator<Runner<M>, std::monostate> common(model, rank, *action, {&model, &lane});
      if (model.lowering.lower_common(rank.rank, *action, common)) {
        if (common.out.stopped) return;
      } else {
        translate(model, rank, *action);
        if (!finish_program()) return;
      }
    }
    rank.stage = RankState::Stage::ending;
    translate_end(model, rank);
    if (!finish_program()) return;
  }
  // What a rank does after its last line counts as part of that line.
  if (model.reporter != nullptr) model.reporter->action_ended(rank);
  rank.stage = RankState::Stage::ended;
  rank.program = {};
}

}  // namespace ti::engine
