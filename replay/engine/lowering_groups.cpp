// Calls that concern a group of ranks: collectives, one-sided calls and file I/O.
//
// Each collective call gets a context of its own, from all that its ranks must agree on. So ranks that
// disagree never match, and the replay ends with their calls named instead of with a time.

#include "replay/engine/lowering_messages.h"

namespace ti::engine {
namespace {

constexpr int32_t exposed_tag = 1;
constexpr int32_t completed_tag = 2;

// Keep apart the contexts and sequences that one communicator's id gives.
enum Salt : uint64_t { epoch_salt = 1, io_salt, collective_salt };

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ (hash >> 31) ^ 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9 + value;
  return (hash ^ (hash >> 29)) * 0x94d049bb133111eb;
}

bool has_one_size(Collective collective) { return collective <= Collective::exscan; }

}  // namespace

uint32_t Lowering::next_in_sequence(uint64_t sequence) { return sequences_[mix(sequence, rank_)]++; }

uint64_t Lowering::collective_context(const Action& action) {
  const Communicator& comm = *action.comm;
  uint64_t context = mix(comm.id(), collective_salt + static_cast<uint64_t>(action.collective));
  if (!comm.is_inter()) {
    context = mix(context, action.root);
    if (has_one_size(action.collective)) context = mix(context, action.send.bytes());
  }
  // Ranks may start persistent collectives in different orders.
  bool persistent = action.site != nullptr && action.site->call.starts_with("MPI_Start");
  if (persistent) return ~mix(context, next_in_sequence(context));
  return mix(context, comm.is_world() ? world_collectives_[rank_ - first_]++ : next_in_sequence(comm.id()));
}

const std::vector<Step>& Lowering::plan(const Action& action) {
  // A blocking call that another thread overlapped: the other ranks use the blocking algorithm.
  if (action.has(flag::nonblocking) && action.has(flag::timing_dependent)) {
    Action blocking = action;
    blocking.flags &= ~flag::nonblocking;
    return plan(blocking);
  }
  program_->context = collective_context(action);
  schedule_.steps().clear();
  job_.scenario.collectives->plan({action, action.comm->position_of(rank_), action.comm->size()}, schedule_);
  schedule_.wait_all();
  return schedule_.steps();
}

void Lowering::lower_barrier(const Action& action) {
  lower_collective(*program_,
                   {.kind = Kind::collective, .collective = Collective::barrier, .comm = action.comm});
}

void Lowering::lower_rma(const Action& action) {
  Rank target = world_peer(action, action.send.peer);
  program_->context = mix(action.comm->id(), epoch_salt);
  bool puts = action.rma != Rma::get;
  bool gets = action.rma == Rma::get || action.rma == Rma::get_accumulate;
  Keep last = action.has(flag::nonblocking) ? keep_of(action) : Keep::window;
  if (target != proc_null && costs_.has_overheads())
    emit_time(*program_, Op::overhead,
              costs_.send_overhead(rank_, target, puts ? action.send.bytes() : 0, false, false));
  constexpr uint16_t put_traits = trait::one_sided | trait::is_send;
  if (puts)
    program_->put(
        {Op::put, gets ? Keep::window : last, put_traits, target, 0, request_, {action.send.bytes()}});
  if (gets) program_->put({Op::get, last, trait::one_sided, target, 0, request_, {action.recv.bytes()}});
}

void Lowering::notify(const std::vector<Rank>& peers, int32_t tag) {
  for (Rank peer : peers)
    emit_send(*program_, peer, tag, 0, SendMode::buffered, Keep::nowhere, trait::internal);
}

void Lowering::await_notices(const std::vector<Rank>& peers, int32_t tag) {
  for (Rank peer : peers) emit_internal_recv(*program_, peer, tag, Keep::awaited);
  emit(Op::settle);
}

void Lowering::flush(Rank target, uint16_t traits) {
  // The primitive carries the window, since a fence goes on in its barrier's context.
  program_->put(
      {Op::await_window, Keep::awaited, traits, target, 0, 0, {static_cast<int64_t>(program_->context)}});
  emit(Op::settle);
}

void Lowering::lower_epoch(const Action& action) {
  program_->context = mix(action.comm->id(), epoch_salt);
  Rank target = world_peer(action, action.send.peer);
  auto exposure = [&]() -> Exposure& { return exposures_[{rank_, action.comm->id()}]; };
  auto group = [&] {
    std::vector<Rank> members;
    if (action.lists != nullptr)
      for (Rank peer : action.lists->destinations) members.push_back(world_peer(action, peer));
    return members;
  };
  switch (action.epoch) {
    case Epoch::fence:
      flush(any_source, 0);
      lower_barrier(action);
      break;
    case Epoch::post: notify(exposure().origins = group(), exposed_tag); break;
    case Epoch::start: await_notices(exposure().targets = group(), exposed_tag); break;
    case Epoch::complete:
      flush(any_source, 0);
      notify(std::exchange(exposure().targets, {}), completed_tag);
      break;
    case Epoch::wait: await_notices(std::exchange(exposure().origins, {}), completed_tag); break;
    case Epoch::lock_exclusive:
      warn(action, "an exclusive lock costs a round trip; waiting for another rank's lock is not modelled");
      if (target < 0) break;
      program_->put({Op::get, Keep::awaited, trait::one_sided | trait::internal, target});
      emit(Op::settle);
      break;
    case Epoch::lock_shared: break;
    case Epoch::unlock:
    case Epoch::flush: flush(target, trait::acknowledged); break;
    case Epoch::flush_local: flush(target, 0); break;
  }
}

void Lowering::lower_io(const Action& action) {
  spawn_if_nonblocking(action);
  double seconds = action.amount;
  if (action.has(flag::synchronising)) {
    lower_barrier(action);
    seconds = job_.io_times.seconds(*action.comm, next_in_sequence(mix(action.comm->id(), io_salt)));
  }
  emit_time(*program_, Op::sleep, costs_.sleep(seconds));
}

}  // namespace ti::engine
