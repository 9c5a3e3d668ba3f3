// The part of Lowering that nearly all actions take. It writes to a *sink*: a Program, or else the executor,
// which then runs each primitive at once, and so stores only what is left when the lane has to stop.
#pragma once

#include "replay/engine/lowering.h"

namespace ti::engine {

// SimGrid refuses a message whose two sides name different basic types.
inline int8_t checked_type(const Side& side) {
  int32_t code = side.type->code;
  bool matches_all = code == byte_code || code == packed_code || side.bytes() == 0;
  return static_cast<int8_t>(matches_all ? derived_code : code);
}

template <class Sink>
TI_INLINE void Lowering::lower(Rank rank, const Action& action, Program& program, Sink& sink) {
  rank_ = rank;
  request_ = action.request;
  program_ = &program;
  switch (action.kind) {
    case Kind::compute:
      if (plain_compute_) return emit_time(sink, Op::compute, compute_seconds(action.amount));
      break;
    case Kind::send:
      lower_send(sink, action, keep_of(action));
      if (!action.has(flag::nonblocking)) sink.put({Op::settle});
      return;
    case Kind::recv:
      if (action.recv.count == unknown_size) break;
      lower_recv(sink, action, keep_of(action));
      if (!action.has(flag::nonblocking)) sink.put({Op::settle});
      return;
    case Kind::wait:
    case Kind::wait_key:
    case Kind::wait_all: return lower_wait(sink, action);
    case Kind::collective:
      if (action.has(flag::nonblocking)) break;
      return lower_collective(sink, action);
    default: break;
  }
  lower_rare(action);
}

template <class Sink>
TI_INLINE void Lowering::emit_time(Sink& sink, Op op, double seconds) {
  if (seconds > 0) sink.put({.op = op, .seconds = seconds});
}

template <class Sink>
TI_INLINE void Lowering::emit_send(Sink& sink, Rank peer, int32_t tag, int64_t bytes, SendMode mode,
                                   Keep keep, uint16_t traits) {
  traits |= trait::is_send;
  if (peer != proc_null) {
    const Protocol& protocol = costs_.protocol(rank_, peer);
    bool small = bytes < protocol.detached_below;
    bool must_meet = mode == SendMode::synchronous || (no_buffering_ && (traits & trait::internal) == 0);
    bool detached = mode == SendMode::buffered || (small && !must_meet);
    if (detached) traits |= trait::detached;
    if (detached && (loggp_ ? small : bytes < protocol.eager_below)) traits |= trait::eager;
    if (costs_.has_overheads())
      emit_time(sink, Op::overhead,
                costs_.send_overhead(rank_, peer, bytes, keep == Keep::awaited, detached));
  }
  sink.put({Op::send, keep, traits, peer, tag, request_, {bytes}});
  if (costs_.has_overheads() && (traits & trait::eager) != 0)
    emit_time(sink, Op::overhead, costs_.send_tail(rank_, peer));
}

template <class Sink>
TI_INLINE void Lowering::emit_internal_recv(Sink& sink, Rank peer, int32_t tag, Keep keep) {
  sink.put({Op::recv, keep, trait::internal | trait::any_size, peer, tag});
}

template <class Sink>
TI_INLINE void Lowering::lower_send(Sink& sink, const Action& action, Keep keep) {
  program_->context = action.comm->id();
  program_->send_type = recorded_ ? -1 : checked_type(action.send);
  Rank peer = action.has(flag::cancelled) ? proc_null : world_peer(action, action.send.peer);
  emit_send(sink, peer, action.send.tag, action.send.bytes(), action.mode, keep, 0);
}

template <class Sink>
TI_INLINE void Lowering::lower_recv(Sink& sink, const Action& action, Keep keep) {
  program_->context = action.comm->id();
  program_->recv_type = recorded_ ? -1 : checked_type(action.recv);
  Rank peer = action.has(flag::cancelled) ? proc_null : world_peer(action, action.recv.peer);
  // SimGrid's text loses the size of a derived datatype.
  bool size_is_lost = action.recv.type->size == 0 && !recorded_;
  bool any_size = action.has(flag::truncated) || action.recv.count == unknown_size || size_is_lost;
  uint16_t traits = any_size ? trait::any_size : 0;
  if (peer == any_source || action.has(flag::any_source)) {
    ++counts_.wildcard_receives;
    traits |= trait::wildcard;
  }
  sink.put({Op::recv, keep, traits, peer, action.recv.tag, request_, {action.recv.bytes()}});
}

inline Primitive naming(Op op, const RequestKey& key) {
  return {op, Keep::awaited, 0, key.source, key.tag, key.destination};
}

template <class Sink>
TI_INLINE void Lowering::lower_wait(Sink& sink, const Action& action) {
  if (action.has(flag::timing_dependent)) ++counts_.timing_dependent_calls;
  if (action.kind == Kind::wait_key) {
    RequestKey key{action.recv.peer, action.send.peer, action.send.tag};
    action.has(flag::newest) ? sink.put({Op::await_newest}) : sink.put(naming(Op::await_key, key));
  } else if (action.lists != nullptr) {
    for (const RequestKey& key : action.lists->keys) sink.put(naming(Op::await_key, key));
    for (int32_t request : action.lists->requests) sink.put({.op = Op::await_request, .number = request});
  } else if (action.kind == Kind::wait_all) {
    sink.put({Op::await_all});
  }
  if (action.request != no_request) sink.put({.op = Op::await_request, .number = action.request});
  sink.put({Op::settle});
}

template <class Sink>
void Lowering::lower_collective(Sink& sink, const Action& action) {
  const Communicator& comm = *action.comm;
  bool has_posted = false;
  for (const Step& step : plan(action)) {
    auto bytes = static_cast<double>(step.bytes);
    bool blocking = step.op == Step::Op::send || step.op == Step::Op::recv;
    Keep keep = blocking ? Keep::awaited : Keep::lane;
    switch (step.op) {
      case Step::Op::isend:
      case Step::Op::send:
        emit_send(sink, comm.member(step.peer), 0, step.bytes, SendMode::standard, keep, trait::internal);
        has_posted |= !blocking;
        break;
      case Step::Op::irecv:
      case Step::Op::recv:
        emit_internal_recv(sink, comm.member(step.peer), 0, keep);
        has_posted |= !blocking;
        break;
      case Step::Op::reduce: emit_time(sink, Op::overhead, bytes * settings_.reduce_seconds_per_byte); break;
      case Step::Op::copy: emit_time(sink, Op::overhead, bytes * settings_.copy_seconds_per_byte); break;
      case Step::Op::wait_oldest:
        sink.put({Op::await_oldest});
        blocking = true;
        break;
      case Step::Op::wait_all:
        blocking = std::exchange(has_posted, false);
        if (blocking) sink.put({Op::await_posted});
    }
    if (blocking) sink.put({Op::settle});
  }
  if (action.amount > 0) emit_time(sink, Op::compute, compute_seconds(action.amount));
}

}  // namespace ti::engine
