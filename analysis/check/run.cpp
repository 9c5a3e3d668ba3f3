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

void Run::await_parts(Operation* whole) {
  whole->parts.drain([&](Operation* part) { await(part); });
  let_go(whole);
}

void Run::end(Operation* operation) {
  operation->ended = true;
  if (!std::exchange(operation->awaited, false)) return;
  Process& process = processes_[operation->call.rank];
  if (--process.unmet != 0 || process.state != State::blocked) return;
  process.state = State::running;
  runnable_.push_back(operation->call.rank);
}

void Run::let_go_of_parts(Operation* whole) {
  whole->parts.drain([&](Operation* part) { let_go(part); });
}

}  // namespace ti::check
