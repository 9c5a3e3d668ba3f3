#include <fmt/core.h>

#include "replay/engine/lowering_messages.h"

namespace ti::engine {
Lowering::Lowering(const Job& job, Rank first, Rank end, Tally::Counts& counts)
    : job_(job),
      settings_(job.scenario.settings),
      costs_(job.scenario),
      counts_(counts),
      first_(first),
      recorded_(job.trace.info().compute_unit == ComputeUnit::nanoseconds),
      loggp_(job.scenario.options.model == Model::loggp),
      no_buffering_(job.control.no_buffering),
      plain_compute_(settings_.simulate_computation && !job.scenario.options.counted_work),
      compute_follows_host_(!recorded_ || job.scenario.options.recorded_speed),
      compute_scale_((recorded_ ? 1e-9 * job.scenario.options.recorded_speed.value_or(1) : 1) /
                     job.scenario.options.cpu_speedup),
      world_(job.trace.info().ranks),
      world_collectives_(end - first) {}

void Lowering::lower_rare(const Action& action) {
  switch (action.kind) {
    case Kind::compute:
      if (settings_.simulate_computation) lower_counted_compute(action);
      break;
    case Kind::recv:
      lower_polling(action);
      lower_recv(*program_, action, keep_of(action));
      emit(Op::settle);
      break;
    case Kind::sendrecv: lower_sendrecv(action); break;
    case Kind::collective:
      spawn_if_nonblocking(action);
      lower_collective(*program_, action);
      break;
    case Kind::init: emit(Op::mark_init); break;
    case Kind::phase: emit(Op::mark_phase).number = action.root; break;
    case Kind::sleep: emit_time(*program_, Op::sleep, costs_.sleep(action.amount)); break;
    case Kind::local:
      if (settings_.simulate_computation) emit_time(*program_, Op::compute, compute_seconds(action.amount));
      break;
    case Kind::probe: lower_probe(action, 0); break;
    case Kind::poll: counts_.timing_dependent_calls += action.send.count; break;
    case Kind::release: emit(Op::release).number = action.request; break;
    case Kind::test_key:
      ++counts_.timing_dependent_calls;
      program_->put(naming(action.has(flag::newest) ? Op::test_newest : Op::test_key,
                           {action.recv.peer, action.send.peer, action.send.tag}));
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
  emit(Op::await_last);
  emit(Op::settle);
  if (settings_.finalization_barrier) lower_barrier({.comm = &world_});
}

void Lowering::lower_counted_compute(const Action& action) {
  double counted =
      static_cast<double>(action.work) / (*settings_.work_rate * job_.scenario.options.cpu_speedup);
  double timed = compute_seconds(action.uncounted);
  counts_.counted_compute.add(counted);
  counts_.timed_compute.add(timed);
  emit_time(*program_, Op::compute, counted + timed);
}

void Lowering::lower_sendrecv(const Action& action) {
  bool to_itself =
      world_peer(action, action.send.peer) == rank_ && world_peer(action, action.recv.peer) == rank_;
  if (to_itself && action.send.tag == action.recv.tag && !action.has(flag::nonblocking)) return;
  spawn_if_nonblocking(action);
  if (settings_.receives_first) lower_recv(*program_, action, Keep::lane);
  lower_send(*program_, action, Keep::lane);
  if (!settings_.receives_first) lower_recv(*program_, action, Keep::lane);
  emit(Op::await_posted);
  emit(Op::settle);
}

void Lowering::lower_probe(const Action& action, uint16_t traits) {
  if (action.recv.peer == proc_null) return;
  if (action.has(flag::timing_dependent)) ++counts_.timing_dependent_calls;
  program_->context = action.comm->id();
  traits |= trait::probe;
  program_->put({Op::probe, Keep::awaited, traits, world_peer(action, action.recv.peer), action.recv.tag});
  emit(Op::settle);
}

void Lowering::lower_polling(const Action& action) {
  if (action.recv.peer == proc_null) return;
  emit(Op::poll_work);
  program_->put({.op = Op::poll_look, .peer = world_peer(action, action.recv.peer), .tag = action.recv.tag});
  lower_probe(action, trait::instant);
  emit(Op::poll_rest);
}

void Lowering::spawn_if_nonblocking(const Action& action) {
  if (action.has(flag::nonblocking))
    program_->put({Op::spawn, keep_of(action), 0, proc_null, 0, action.request});
}

void Lowering::warn(const Action& action, const std::string& message) {
  // Each source line gets its own warning; a text file's lines share one.
  if (action.site != nullptr && !action.site->file.empty())
    job_.warnings.add(action.site->location() + ": " + message);
  else
    job_.warnings.add(message, job_.trace.where(rank_, nullptr, action.line), 1, rank_);
}

}  // namespace ti::engine
