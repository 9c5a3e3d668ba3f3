#include "analysis/check/machine.h"

#include <fmt/core.h>

#include <algorithm>

namespace ti::check {
namespace {

using Role = Operation::Role;

Rank world_peer(Rank rank, const Action& action, Rank peer) {
  if (action.has(flag::cancelled)) return proc_null;
  return peer < 0 ? peer : action.comm->world_peer(rank, peer);
}

Operation* take_numbered(std::vector<Operation*>& numbered, int32_t number) {
  return static_cast<size_t>(number) < numbered.size() ? std::exchange(numbered[number], nullptr) : nullptr;
}

}  // namespace

std::vector<Finding> find_faults(const Trace& trace, Warnings& warnings) {
  Findings findings(trace);
  Machine(trace, warnings, findings).run();
  if (warnings.has(Concern::lost_detail))
    for (Fault fault :
         {Fault::incomplete_request, Fault::unreceived_message, Fault::latent_deadlock, Fault::outside_epoch})
      findings.doubt(fault);
  std::vector<Finding> found = findings.take();
  if (std::ranges::any_of(found, &Finding::is_error)) refuse_lost_communicators(trace);
  return found;
}

Machine::Machine(const Trace& trace, Warnings& warnings, Findings& findings)
    : trace_(trace),
      findings_(findings),
      reader_(trace.read_all(warnings)),
      rank_checks_(findings),
      meetings_(findings),
      processes_(trace.info().ranks) {
  for (Rank rank = trace.info().ranks; rank-- > 0;) runnable_.push_back(rank);
}

void Machine::run() {
  do {
    while (!runnable_.empty()) {
      Rank rank = runnable_.back();
      runnable_.pop_back();
      advance(rank);
    }
  } while (close_wildcards() || let_something_through());
  meetings_.conclude([&](Rank rank) { return processes_[rank].state == State::ended; });
  report_cut_off();
  report_stuck();
  report_unreceived();
}

void Machine::advance(Rank rank) {
  Process& process = processes_[rank];
  process.state = State::running;
  Action action;
  while (process.unmet == 0) {
    for (Operation* need : process.needs) let_go(need);
    process.needs.clear();
    process.first_unmet = 0;
    if (!reader_->next(rank, action)) return finish(rank);
    if (action.kind == Kind::compute || action.kind == Kind::sleep) continue;
    process.action = action;
    perform(rank, action);
  }
  process.action.lists = nullptr;
  process.state = State::blocked;
  // Only ranks that blocked since the last standstill can be in a new cycle.
  if (newly_blocked_.size() < 2 * processes_.size()) newly_blocked_.push_back(rank);
}

void Machine::perform(Rank rank, const Action& action) {
  Process& process = processes_[rank];
  switch (action.kind) {
    case Kind::send: return keep(process, action, post_send(rank, action));
    case Kind::recv: return keep(process, action, post_recv(rank, action, Role::recv));
    case Kind::probe: return await(process, post_recv(rank, action, Role::probe));
    case Kind::sendrecv: {
      Operation* send = post_send(rank, action);
      // A request stands for one operation, and the receive is the one that no library can skip.
      action.has(flag::nonblocking) ? let_go(send) : await(process, send);
      return keep(process, action, post_recv(rank, action, Role::recv));
    }
    case Kind::wait:
    case Kind::wait_key:
    case Kind::wait_all: return await_requests(process, action);
    case Kind::test_key:
      // Only a clock could tell how it comes out.
      if (Operation* tested = take_keyed(process, {action.recv.peer, action.send.peer, action.send.tag},
                                         action.has(flag::newest))) {
        tested->tested = true;
        process.keyed.push(tested);
      }
      return;
    case Kind::release:
      if (Operation* freed = take_numbered(process.numbered, action.request)) let_go(freed);
      return;
    case Kind::finalize: process.finalized = true; return;
    default: break;
  }
  rank_checks_.see(rank, action);
  if (Meetings::takes(action)) return keep(process, action, join(rank, action));
  if (!action.has(flag::nonblocking) || (action.kind != Kind::rma && action.kind != Kind::io)) return;
  Operation* request = make(rank, action, Role::other);
  settle(request);
  keep(process, action, request);
}

Operation* Machine::make(Rank rank, const Action& action, Role role) {
  if (unused_.empty()) unused_.push_back(&operations_.emplace_back());
  Operation* operation = unused_.back();
  unused_.pop_back();
  operation->role = role;
  operation->mode = action.mode;
  operation->flags = action.flags;
  operation->ended = operation->awaited = operation->tested = false;
  operation->holders = 2;
  operation->serial = serial_++;
  operation->call = Call::of(rank, action);
  operation->comm = action.comm;
  operation->context = action.comm != nullptr ? action.comm->id() : 0;
  operation->source = operation->destination = proc_null;
  operation->meeting = nullptr;
  operation->hidden.reset();
  return operation;
}

Operation* Machine::post_send(Rank rank, const Action& action) {
  Operation* send = make(rank, action, Role::send);
  send->source = rank;
  send->destination = world_peer(rank, action, action.send.peer);
  send->tag = action.send.tag;
  send->datatype = action.send.type;
  send->count = action.send.count;
  if (send->destination == proc_null) {
    settle(send);
    return send;
  }
  if (action.mode == SendMode::buffered) end(send);
  Process& receiver = processes_[send->destination];
  auto* recv = static_cast<Operation*>(receiver.receives.take(*send));
  for (; recv != nullptr && recv->role == Role::probe;
       recv = static_cast<Operation*>(receiver.receives.take(*send)))
    settle(recv);
  if (!receiver.open_wildcards.empty()) note_races(*send, recv);
  recv != nullptr ? pair(send, recv) : receiver.sends_to_it.push(send);
  return send;
}

Operation* Machine::post_recv(Rank rank, const Action& action, Role role) {
  Process& process = processes_[rank];
  Operation* recv = make(rank, action, role);
  recv->source = world_peer(rank, action, action.recv.peer);
  recv->destination = rank;
  recv->tag = action.recv.tag;
  recv->datatype = action.recv.type;
  recv->count = action.recv.count;
  if (recv->source == proc_null || (role == Role::probe && process.sends_to_it.find(*recv) != nullptr)) {
    settle(recv);
    return recv;
  }
  if (role == Role::recv && recv->is_wildcard()) process.open_wildcards.push_back(recv);
  auto* send = static_cast<Operation*>(role == Role::recv ? process.sends_to_it.take(*recv) : nullptr);
  send != nullptr ? pair(send, recv) : process.receives.push(recv);
  return recv;
}

Operation* Machine::join(Rank rank, const Action& action) {
  Operation* operation = make(rank, action, Role::collective);
  Meeting& meeting = meetings_.join(rank, action, operation);
  operation->meeting = &meeting;
  if (!Meetings::is_full(meeting)) return operation;
  for (const Meeting::Part& part : meeting.parts) {
    if (part.operation->hidden != nullptr && !meeting.out_of_step()) report_hidden(*part.operation);
    settle(part.operation);
  }
  meetings_.close(meeting);
  return operation;
}

void Machine::keep(Process& process, const Action& action, Operation* operation) {
  if (!action.has(flag::nonblocking)) return await(process, operation);
  if (action.request == no_request) return process.keyed.push(operation);
  if (process.numbered.size() <= static_cast<size_t>(action.request))
    process.numbered.resize(action.request + 1);
  if (Operation* forgotten = std::exchange(process.numbered[action.request], operation)) let_go(forgotten);
}

void Machine::await(Process& process, Operation* operation) {
  if (operation == nullptr) return;
  process.needs.push_back(operation);
  operation->awaited = !operation->ended;
  process.unmet += operation->ended ? 0 : 1;
}

Operation* Machine::take_keyed(Process& process, const RequestKey& key, bool newest) {
  return static_cast<Operation*>(process.keyed.remove_first([&](const engine::Post& post) {
    return newest ? post.next_owned == nullptr : RequestKey{post.source, post.destination, post.tag} == key;
  }));
}

void Machine::await_requests(Process& process, const Action& action) {
  if (action.kind == Kind::wait_key) {
    await(process, take_keyed(process, {action.recv.peer, action.send.peer, action.send.tag},
                              action.has(flag::newest)));
  } else if (action.lists != nullptr) {
    for (const RequestKey& key : action.lists->keys) await(process, take_keyed(process, key, false));
    for (int32_t request : action.lists->requests) await(process, take_numbered(process.numbered, request));
  } else if (action.kind == Kind::wait_all) {
    process.keyed.drain([&](engine::Post* post) { await(process, static_cast<Operation*>(post)); });
    for (Operation* operation : std::exchange(process.numbered, {})) await(process, operation);
  }
  await(process, take_numbered(process.numbered, action.request));
}

void Machine::finish(Rank rank) {
  Process& process = processes_[rank];
  process.action.lists = nullptr;
  process.state = process.finalized || trace_.info().complete ? State::ended : State::cut_off;
  if (process.state == State::cut_off) return;
  rank_checks_.finish(rank);
  auto report = [&](const Operation* request) {
    if (request == nullptr || request->tested) return;
    findings_.add(Fault::incomplete_request, Severity::error, {request->call}, [&] {
      return Findings::Text{fmt::format("rank {} never completes its {}", rank, describe(*request))};
    });
  };
  std::ranges::for_each(process.numbered, report);
  process.keyed.for_each([&](engine::Post& post) { report(static_cast<Operation*>(&post)); });
}

// Its rank may go on.
void Machine::end(Operation* operation) {
  operation->ended = true;
  if (!std::exchange(operation->awaited, false)) return;
  Process& process = processes_[operation->call.rank];
  if (--process.unmet != 0 || process.state != State::blocked) return;
  process.state = State::running;
  runnable_.push_back(operation->call.rank);
}

// It has met its partners, or needs none.
void Machine::settle(Operation* operation) {
  end(operation);
  let_go(operation);
}

void Machine::let_go(Operation* operation) {
  if (--operation->holders == 0) unused_.push_back(operation);
}

}  // namespace ti::check
