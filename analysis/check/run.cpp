#include "analysis/check/run.h"

#include <fmt/core.h>

namespace ti::check {

std::string Operation::describe() const {
  if (role == Role::collective || role == Role::whole) return std::string(call.name);
  bool sends = role == Role::send;
  Rank peer = sends ? destination : source;
  std::string who = peer >= 0 ? fmt::format("rank {}", peer) : peer == any_source ? "any rank" : "no rank";
  if (use == semantics::Use::epoch) return fmt::format("{} with {}", call.name, who);
  return fmt::format("{} {} {}, {}", call.name, sends ? "to" : "from", who,
                     tag == any_tag ? "any tag" : fmt::format("tag {}", tag));
}

Run::Run(Rank ranks) : processes_(ranks) {
  for (Rank rank = ranks; rank-- > 0;) runnable_.push_back(rank);
}

bool Run::take_runnable(Rank& rank) {
  if (runnable_.empty()) return false;
  rank = runnable_.back();
  runnable_.pop_back();
  return true;
}

Operation* Run::make(Rank rank, Operation::Role role) {
  if (unused_.empty()) unused_.push_back(&operations_.emplace_back());
  Operation* operation = unused_.back();
  unused_.pop_back();
  const Action& action = processes_[rank].action;
  *operation = {};
  operation->source = operation->destination = proc_null;
  operation->role = role;
  operation->flags = action.flags;
  operation->serial = serial_++;
  operation->call = Call::of(rank, action);
  operation->comm = action.comm;
  return operation;
}

void Run::await(Operation* operation) {
  if (!operation->parts.empty()) {
    operation->parts.drain([&](Operation* part) { await(part); });
    return let_go(operation);
  }
  Process& process = processes_[operation->call.rank];
  process.needs.push_back(operation);
  operation->awaited = !operation->ended;
  process.unmet += operation->ended ? 0 : 1;
}

void Run::end(Operation* operation) {
  operation->ended = true;
  if (!std::exchange(operation->awaited, false)) return;
  Process& process = processes_[operation->call.rank];
  if (--process.unmet != 0 || process.state != State::blocked) return;
  process.state = State::running;
  runnable_.push_back(operation->call.rank);
}

void Run::settle(Operation* operation) {
  end(operation);
  let_go(operation);
}

void Run::let_go(Operation* operation) {
  if (--operation->holders != 0) return;
  operation->parts.drain([&](Operation* part) { let_go(part); });
  unused_.push_back(operation);
}

}  // namespace ti::check
