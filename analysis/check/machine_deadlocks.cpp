// What Machine does when nothing can move. A blocked rank needs all that it awaits, so following any one need
// of each rank finds a cycle if there is one to break, or else a rank that has ended.

#include <fmt/core.h>

#include <algorithm>

#include "analysis/check/machine.h"

namespace ti::check {
namespace {

using Role = Operation::Role;

constexpr size_t most_ranks_shown = 16;
constexpr Rank nobody = -1;

std::string count_ranks(size_t ranks) {
  return ranks == 1 ? "a rank waits for itself" : fmt::format("{} ranks wait for each other", ranks);
}

}  // namespace

Operation* Machine::need_of(Rank rank) {
  Process& process = processes_[rank];
  while (process.needs[process.first_unmet]->ended) ++process.first_unmet;
  return process.needs[process.first_unmet];
}

Rank Machine::awaited_rank(Operation& need) {
  if (need.role == Role::collective) return need.meeting->absentee();
  if (need.role == Role::send) return need.destination;
  if (need.source != any_source) return need.source;
  Communicator::Group group = need.comm->peer_group(need.destination);
  for (Rank i = 0; i < group.size; ++i) {
    Rank sender = need.comm->member(group.first + i);
    if (sender != need.destination && processes_[sender].state == State::blocked) return sender;
  }
  return nobody;
}

bool Machine::may_pass(const Operation& need) const {
  const Action& waiting_in = processes_[need.call.rank].action;
  if (waiting_in.has(flag::unfinished)) return false;
  if (need.role == Role::collective) return need.meeting->could_pass(need);
  return need.role == Role::send && need.mode != SendMode::synchronous;
}

// Whether the program might have done something else than wait here.
bool Machine::has_alternative(Rank rank) {
  Process& process = processes_[rank];
  const Operation& need = *need_of(rank);
  if (process.action.has(flag::timing_dependent)) return true;
  if (need.role == Role::collective) return need.meeting->parts[0].action.collective == Collective::neighbor;
  if (need.role == Role::send) {
    // A wildcard that took another message in the recording would take this one.
    return std::ranges::any_of(processes_[need.destination].open_wildcards, [&](const Operation* recv) {
      return recv->context == need.context && (recv->tag == need.tag || (recv->flags & flag::any_tag) != 0);
    });
  }
  return need.is_wildcard();
}

Cycle Machine::cycle_of(std::span<const Rank> ranks) {
  Cycle cycle;
  for (Rank rank : ranks) {
    const Action& action = processes_[rank].action;
    Operation& need = *need_of(rank);
    Call call = Call::of(rank, action);
    cycle.calls.push_back(call);
    if (cycle.texts.size() == most_ranks_shown) continue;
    std::string text = fmt::format("rank {} is in {}", rank, describe(need));
    if (call.name != need.call.name)
      text = fmt::format("rank {} is in {}, for its {} at {}", rank, call.name, describe(need),
                         trace_.where(rank, need.call.site, need.call.line));
    if (need.role == Role::collective)
      text += fmt::format(", which rank {} has not called", need.meeting->absentee());
    cycle.texts.push_back(std::move(text));
  }
  return cycle;
}

void Machine::report_hidden(Operation& operation) {
  std::unique_ptr<Cycle> cycle = std::move(operation.hidden);
  findings_.add(Fault::latent_deadlock, cycle->severity, cycle->calls, [&] {
    return Findings::Text{
        fmt::format("{} unless {}", count_ranks(cycle->calls.size()),
                    operation.role == Role::send ? "MPI buffers a send" : "a collective returns early"),
        cycle->texts};
  });
}

bool Machine::break_cycle(std::span<const Rank> ranks) {
  auto passes = [&](Rank rank) { return may_pass(*need_of(rank)); };
  // Buffering is the likelier cause.
  auto chosen = std::ranges::find_if(
      ranks, [&](Rank rank) { return need_of(rank)->role == Role::send && passes(rank); });
  if (chosen == ranks.end()) chosen = std::ranges::find_if(ranks, passes);
  if (chosen == ranks.end()) return false;

  Operation* need = need_of(*chosen);
  if (std::ranges::none_of(ranks, [&](Rank rank) { return has_alternative(rank); })) {
    std::vector<Rank> from_chosen(ranks.size());
    std::rotate_copy(ranks.begin(), chosen, ranks.end(), from_chosen.begin());
    need->hidden = std::make_unique<Cycle>(cycle_of(from_chosen));
    need->hidden->severity = guessed_ ? Severity::note : Severity::error;
  }
  end(need);
  newly_blocked_.push_back(*chosen);
  return true;
}

bool Machine::follow_waits(Rank start) {
  uint64_t walk = ++walks_;
  std::vector<Rank> path;
  Rank rank = start;
  for (; rank != nobody && processes_[rank].state == State::blocked; rank = awaited_rank(*need_of(rank))) {
    if (processes_[rank].visited == walk) return break_cycle({std::ranges::find(path, rank), path.end()});
    if (processes_[rank].visited >= first_walk_of_round_) return false;
    processes_[rank].visited = walk;
    path.push_back(rank);
  }
  bool dead_end = rank != nobody && processes_[rank].state != State::running;
  if (path.empty() || !dead_end || !may_pass(*need_of(path.back()))) return false;
  end(need_of(path.back()));
  newly_blocked_.push_back(path.back());
  return true;
}

bool Machine::let_something_through() {
  first_walk_of_round_ = walks_ + 1;
  bool moved = false;
  for (Rank rank : std::exchange(newly_blocked_, {})) moved |= follow_waits(rank);
  if (moved) return true;
  for (Rank rank = 0; rank < std::ssize(processes_); ++rank) moved |= follow_waits(rank);
  if (moved) return true;
  // What remains hangs on a deadlock, or on a need other than the one that was followed.
  for (Process& process : processes_) {
    if (process.state != State::blocked) continue;
    for (Operation* need : process.needs) {
      if (need->ended || !may_pass(*need)) continue;
      end(need);
      moved = true;
    }
  }
  return moved;
}

void Machine::report_cut_off() {
  for (Rank rank = 0; rank < std::ssize(processes_); ++rank) {
    const Action& action = processes_[rank].action;
    if (processes_[rank].state != State::cut_off || action.kind == Kind::failed) continue;
    const char* when = action.has(flag::unfinished) ? "in"
                       : action.kind == Kind::poll  ? "while it polls with"
                                                    : "after";
    std::vector<Call> calls = {Call::of(rank, action)};
    Findings::Text text{fmt::format("rank {}'s trace ends {} {}", rank, when, call_name(action)), {""}};
    const std::vector<Operation*>& requests = processes_[rank].numbered;
    auto pending =
        std::ranges::find_if(requests, [](Operation* each) { return each != nullptr && !each->ended; });
    if (action.kind == Kind::poll && pending != requests.end()) {
      calls.push_back((*pending)->call);
      text.places.push_back(fmt::format("its {} has found no partner", describe(**pending)));
    }
    findings_.add(Fault::cut_off, Severity::note, calls, [&] { return text; });
  }
}

// A rank that waits for one that was cut off might have gone on, and then so might those that wait for it.
void Machine::spread_doubt() {
  auto is_cut_off = [&](Rank rank) { return rank != nobody && processes_[rank].state == State::cut_off; };
  auto might_come = [&](Operation* need) {
    if (need->role == Role::collective || need->source != any_source) return is_cut_off(awaited_rank(*need));
    for (Rank position = 0; position < need->comm->size(); ++position)
      if (is_cut_off(need->comm->member(position))) return true;
    return false;
  };
  for (bool changed = !trace_.info().complete; std::exchange(changed, false);) {
    for (Process& process : processes_) {
      if (process.state != State::blocked) continue;
      // MPI_Waitany needs only one.
      bool needs_any = process.action.has(flag::timing_dependent);
      if (std::ranges::none_of(process.needs,
                               [&](Operation* need) { return need->ended ? needs_any : might_come(need); }))
        continue;
      process.state = State::cut_off;
      changed = true;
    }
  }
}

void Machine::report_abandoned(Rank rank, Rank finished, Severity severity) {
  Cycle chain = cycle_of({&rank, 1});
  std::string who = finished == nobody ? "all other ranks have" : fmt::format("rank {} has", finished);
  Findings::Text text{fmt::format("{}, but {} finished", chain.texts[0], who), {""}};
  // A message with another tag is usually the one that was meant.
  const Operation& need = *need_of(rank);
  engine::Post* other = need.role == Role::send
                            ? nullptr
                            : processes_[rank].sends_to_it.find({need.context, need.source, any_tag});
  if (const auto* send = static_cast<Operation*>(other)) {
    chain.calls.push_back(send->call);
    text.places.push_back(fmt::format("rank {}'s {} does not match it", send->source, describe(*send)));
  }
  if (finished != nobody && processes_[finished].finalized) {
    chain.calls.push_back(Call::of(finished, processes_[finished].action));
    text.places.push_back(fmt::format("rank {} finishes here", finished));
  }
  findings_.add(Fault::deadlock, severity, chain.calls, [&] { return text; });
}

void Machine::report_stuck() {
  spread_doubt();
  Severity severity = guessed_ ? Severity::note : Severity::error;
  first_walk_of_round_ = walks_ + 1;
  for (Rank start = 0; start < std::ssize(processes_); ++start) {
    uint64_t walk = ++walks_;
    std::vector<Rank> path;
    Rank rank = start;
    for (; rank != nobody && processes_[rank].state == State::blocked &&
           processes_[rank].visited < first_walk_of_round_;
         rank = awaited_rank(*need_of(rank))) {
      processes_[rank].visited = walk;
      path.push_back(rank);
    }
    if (path.empty()) continue;
    if (rank != nobody && processes_[rank].visited == walk) {
      Cycle cycle = cycle_of({std::ranges::find(path, rank), path.end()});
      findings_.add(Fault::deadlock, severity, cycle.calls,
                    [&] { return Findings::Text{count_ranks(cycle.calls.size()), cycle.texts}; });
    } else if ((rank == nobody || processes_[rank].state == State::ended) &&
               need_of(path.back())->role != Role::collective) {
      report_abandoned(path.back(), rank, severity);
    }
  }
}

}  // namespace ti::check
