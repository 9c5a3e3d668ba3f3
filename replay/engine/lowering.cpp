#include "replay/engine/lowering.h"

#include <fmt/core.h>

namespace ti::engine {
namespace {

// SimGrid refuses a message whose two sides name different basic types.
int8_t checked_type(const Side& side) {
  int32_t code = side.type->code;
  bool matches_all = code == byte_code || code == packed_code || side.bytes() == 0;
  return static_cast<int8_t>(matches_all ? derived_code : code);
}

}  // namespace

Lowering::Lowering(const Job& job, Rank first, Rank end, Tally::Counts& counts)
    : job_(job),
      settings_(job.scenario.settings),
      costs_(job.scenario),
      counts_(counts),
      first_(first),
      recorded_(job.trace.info().compute_unit == ComputeUnit::nanoseconds),
      loggp_(job.scenario.options.model == Model::loggp),
      world_(job.trace.info().ranks),
      world_collectives_(end - first) {}

void Lowering::lower(Rank rank, const Action& action, Program& program) {
  rank_ = rank;
  request_ = action.request;
  program_ = &program;
  program.primitives.clear();
  switch (action.kind) {
    case Kind::compute: lower_compute(action); return;
    case Kind::send:
    case Kind::recv:
      if (action.kind == Kind::send)
        lower_send(action, keep_of(action));
      else
        lower_recv(action, keep_of(action));
      if (!action.has(flag::nonblocking)) emit(Op::settle);
      return;
    case Kind::sendrecv: lower_sendrecv(action); return;
    case Kind::wait:
    case Kind::wait_key:
    case Kind::wait_all: lower_wait(action); return;
    case Kind::collective:
      spawn_if_nonblocking(action);
      lower_collective(action);
      return;
    default: lower_rare(action);
  }
}

void Lowering::lower_rare(const Action& action) {
  switch (action.kind) {
    case Kind::init: emit(Op::mark_init); break;
    case Kind::phase: emit(Op::mark_phase).number = action.root; break;
    case Kind::sleep: emit_time(Op::sleep, costs_.sleep(action.amount)); break;
    case Kind::local:
      if (settings_.simulate_computation) emit_time(Op::compute, compute_seconds(action.amount));
      break;
    case Kind::probe: lower_probe(action, 0); break;
    case Kind::poll: counts_.timing_dependent_calls += action.send.count; break;
    case Kind::release: emit(Op::release).number = action.request; break;
    case Kind::test_key:
      ++counts_.timing_dependent_calls;
      lower_key(action.has(flag::newest) ? Op::test_newest : Op::test_key,
                {action.recv.peer, action.send.peer, action.send.tag});
      emit(Op::look);
      break;
    case Kind::rma: lower_rma(action); break;
    case Kind::epoch: lower_epoch(action); break;
    case Kind::io: lower_io(action); break;
    case Kind::unmodelled:
      ++counts_.unmodelled_calls;
      warn(action, fmt::format("{} is not modelled, and takes no time in the prediction{}", call_name(action),
                               action.label != nullptr ? ": " + *action.label : ""));
      break;
    case Kind::failed:
      warn(action, fmt::format("{} failed in the recorded run{}", call_name(action),
                               action.label != nullptr ? ": " + *action.label : ""));
      break;
    default: break;
  }
}

void Lowering::lower_start(Program& program) const {
  if (settings_.init_seconds <= 0) return;
  program.primitives = {{Op::sleep}, {Op::mark_init}};
  program.primitives[0].seconds = costs_.sleep(settings_.init_seconds);
}

void Lowering::lower_end(Rank rank, Program& program) {
  rank_ = rank;
  program_ = &program;
  program.primitives.clear();
  emit(Op::await_last);
  emit(Op::settle);
  if (settings_.finalization_barrier) lower_barrier({.comm = &world_});
}

void Lowering::emit_time(Op op, double seconds) {
  if (seconds > 0) emit(op).seconds = seconds;
}

double Lowering::compute_seconds(double amount) const {
  const ScenarioOptions& options = job_.scenario.options;
  if (!recorded_) return amount / (costs_.speed_of(rank_) * options.cpu_speedup);
  double seconds = amount * 1e-9 / options.cpu_speedup;
  return options.recorded_speed ? seconds * *options.recorded_speed / costs_.speed_of(rank_) : seconds;
}

void Lowering::lower_compute(const Action& action) {
  if (!settings_.simulate_computation) return;
  if (!job_.scenario.options.counted_work) return emit_time(Op::compute, compute_seconds(action.amount));
  double counted =
      static_cast<double>(action.work) / (*settings_.work_rate * job_.scenario.options.cpu_speedup);
  double timed = compute_seconds(action.uncounted);
  counts_.counted_compute.add(counted);
  counts_.timed_compute.add(timed);
  emit_time(Op::compute, counted + timed);
}

void Lowering::emit_send(Rank peer, int32_t tag, int64_t bytes, SendMode mode, Keep keep, uint16_t traits) {
  traits |= trait::is_send;
  if (peer != proc_null) {
    const Protocol& protocol = costs_.protocol(rank_, peer);
    bool small = bytes < protocol.detached_below;
    bool must_meet =
        mode == SendMode::synchronous || (job_.control.no_buffering && (traits & trait::internal) == 0);
    if (mode == SendMode::buffered || (small && !must_meet)) traits |= trait::detached;
    if ((traits & trait::detached) != 0 && (loggp_ ? small : bytes < protocol.eager_below))
      traits |= trait::eager;
    if (costs_.has_overheads())
      emit_time(Op::overhead, costs_.send_overhead(rank_, peer, bytes, keep == Keep::awaited,
                                                   (traits & trait::detached) != 0));
  }
  program_->primitives.push_back({Op::send, keep, traits, peer, tag, request_, {bytes}});
}

void Lowering::emit_recv(Rank peer, int32_t tag, int64_t bytes, Keep keep, uint16_t traits) {
  program_->primitives.push_back({Op::recv, keep, traits, peer, tag, request_, {bytes}});
}

inline void Lowering::lower_send(const Action& action, Keep keep) {
  program_->context = action.comm->id();
  program_->send_type = recorded_ ? -1 : checked_type(action.send);
  Rank peer = action.has(flag::cancelled) ? proc_null : world_peer(action, action.send.peer);
  emit_send(peer, action.send.tag, action.send.bytes(), action.mode, keep, 0);
}

inline void Lowering::lower_recv(const Action& action, Keep keep) {
  program_->context = action.comm->id();
  program_->recv_type = recorded_ ? -1 : checked_type(action.recv);
  Rank peer = action.has(flag::cancelled) ? proc_null : world_peer(action, action.recv.peer);
  uint16_t traits = action.has(flag::truncated) ? trait::any_size : 0;
  if (peer == any_source || action.has(flag::any_source)) {
    ++counts_.wildcard_receives;
    traits |= trait::wildcard;
  }
  if (action.recv.count == unknown_size) {
    lower_probe(action, trait::instant);
    traits |= trait::any_size;
  }
  emit_recv(peer, action.recv.tag, action.recv.bytes(), keep, traits);
}

void Lowering::lower_sendrecv(const Action& action) {
  bool to_itself =
      world_peer(action, action.send.peer) == rank_ && world_peer(action, action.recv.peer) == rank_;
  if (to_itself && action.send.tag == action.recv.tag && !action.has(flag::nonblocking)) return;
  spawn_if_nonblocking(action);
  lower_send(action, Keep::lane);
  lower_recv(action, Keep::lane);
  emit(Op::await_posted);
  emit(Op::settle);
}

void Lowering::lower_probe(const Action& action, uint16_t traits) {
  if (action.recv.peer == proc_null) return;
  if (action.has(flag::timing_dependent)) ++counts_.timing_dependent_calls;
  program_->context = action.comm->id();
  traits |= trait::probe;
  program_->primitives.push_back(
      {Op::probe, Keep::awaited, traits, world_peer(action, action.recv.peer), action.recv.tag});
  emit(Op::settle);
  if ((traits & trait::instant) != 0) emit(Op::poll);
}

void Lowering::lower_key(Op op, const RequestKey& key) {
  program_->primitives.push_back({op, Keep::awaited, 0, key.source, key.tag, key.destination});
}

void Lowering::lower_wait(const Action& action) {
  if (action.has(flag::timing_dependent)) ++counts_.timing_dependent_calls;
  if (action.kind == Kind::wait_key) {
    lower_key(action.has(flag::newest) ? Op::await_newest : Op::await_key,
              {action.recv.peer, action.send.peer, action.send.tag});
  } else if (action.lists != nullptr) {
    for (const RequestKey& key : action.lists->keys) lower_key(Op::await_key, key);
    for (int32_t request : action.lists->requests) emit(Op::await_request).number = request;
  } else if (action.kind == Kind::wait_all) {
    emit(Op::await_all);
  }
  if (action.request != no_request) emit(Op::await_request).number = action.request;
  emit(Op::settle);
}

void Lowering::spawn_if_nonblocking(const Action& action) {
  if (action.has(flag::nonblocking))
    program_->primitives.push_back({Op::spawn, keep_of(action), 0, proc_null, 0, action.request});
}

void Lowering::warn(const Action& action, const std::string& message) {
  // Each source line gets its own warning; a text file's lines share one.
  if (action.site != nullptr && !action.site->file.empty())
    job_.warnings.add(action.site->location() + ": " + message);
  else
    job_.warnings.add(message, job_.trace.where(rank_, nullptr, action.line), 1, rank_);
}

}  // namespace ti::engine
