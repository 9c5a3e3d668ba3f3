#include "analysis/check/deadlocks.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/check/meetings.h"

namespace ti::check {
namespace {

constexpr size_t most_ranks_shown = 16;
constexpr Rank nobody = -1;

std::string count_ranks(size_t ranks) {
  return ranks == 1 ? "a rank waits for itself" : fmt::format("{} ranks wait for each other", ranks);
}

// The numbered requests, and their parts, that have found no partner.
std::vector<const Operation*> open_operations(const Process& process) {
  std::vector<const Operation*> open;
  for (const Operation* request : process.requests.numbered()) {
    if (request == nullptr) continue;
    if (!request->ended) open.push_back(request);
    for (const Operation* part = request->parts.front(); part != nullptr; part = request->parts.after(part))
      if (!part->ended) open.push_back(part);
  }
  return open;
}

// One thread was still in this call when the trace ended, while the rank had others.
bool blocks_a_thread(const Operation* operation) {
  return operation->has(flag::unfinished) && operation->has(flag::timing_dependent);
}

}  // namespace

void report_hidden(Findings& findings, Operation& operation) {
  std::unique_ptr<Cycle> cycle = std::move(operation.hidden);
  if (cycle == nullptr) return;
  const char* escape = operation.role == Operation::Role::send         ? "MPI buffers a send"
                       : operation.role == Operation::Role::collective ? "a collective returns early"
                                                                       : "MPI_Win_start returns early";
  findings.add(Fault::latent_deadlock, cycle->severity, cycle->calls, [&] {
    return Findings::Text{fmt::format("{} unless {}", count_ranks(cycle->calls.size()), escape),
                          cycle->texts};
  });
}

// Only ranks that blocked since the last standstill can be in a new cycle.
void Deadlocks::note_blocked(Rank rank) {
  if (std::ssize(newly_blocked_) < 2 * int64_t{run_.ranks()}) newly_blocked_.push_back(rank);
}

Rank Deadlocks::awaited_rank(const Operation& need) {
  if (need.role == Operation::Role::collective) return need.meeting->absentee();
  if (need.role == Operation::Role::send) return need.destination;
  if (need.source != any_source) return need.source;
  Communicator::Group group = need.comm->peer_group(need.destination);
  for (Rank i = 0; i < group.size; ++i) {
    Rank sender = need.comm->member(group.first + i);
    if (sender != need.destination && run_[sender].state == State::blocked) return sender;
  }
  return nobody;
}

Deadlocks::Walk Deadlocks::walk_from(Rank start) {
  uint64_t number = ++walks_;
  Walk walk{.end = start};
  while (walk.end != nobody && run_[walk.end].state == State::blocked &&
         visited_[walk.end] < first_walk_of_round_) {
    visited_[walk.end] = number;
    walk.path.push_back(walk.end);
    walk.end = awaited_rank(run_[walk.end].first_need());
  }
  walk.is_cycle = walk.end != nobody && visited_[walk.end] == number;
  if (walk.is_cycle) walk.path.erase(walk.path.begin(), std::ranges::find(walk.path, walk.end));
  return walk;
}

bool Deadlocks::may_pass(const Operation& need) {
  const Action& waiting_in = run_[need.call.rank].action;
  if (waiting_in.has(flag::unfinished)) return false;
  if (need.role == Operation::Role::collective) return need.meeting->could_pass(need.place_in_meeting);
  // Under threads, a call may also have reached MPI before one that the trace has ahead of it.
  bool unordered = waiting_in.has(flag::timing_dependent);
  if (need.use == semantics::Use::epoch) return waiting_in.epoch == Epoch::start || unordered;
  return need.role == Operation::Role::send && (need.mode != SendMode::synchronous || unordered);
}

// Whether the program might have done something else than wait here.
bool Deadlocks::has_alternative(Rank rank) {
  const Operation& need = run_[rank].first_need();
  if (run_[rank].action.has(flag::timing_dependent)) return true;
  if (need.role == Operation::Role::collective)
    return need.meeting->parts[0].action.collective == Collective::neighbor;
  return need.role == Operation::Role::send ? messages_.has_open_wildcard_for(need) : need.is_wildcard();
}

std::string Deadlocks::describe_wait(Rank rank, const Operation& need) {
  std::string_view call = blocks_a_thread(&need) ? need.call.name : call_name(run_[rank].action);
  std::string text = call == need.call.name
                         ? fmt::format("rank {} is in {}", rank, need.describe())
                         : fmt::format("rank {} is in {}, for its {} at {}", rank, call, need.describe(),
                                       trace_.where(rank, need.call.site, need.call.line));
  if (need.role == Operation::Role::collective)
    text += fmt::format(", which rank {} has not called", need.meeting->absentee());
  return text;
}

Cycle Deadlocks::cycle_of(std::span<const Rank> ranks) {
  Cycle cycle{run_.severity()};
  for (Rank rank : ranks) {
    cycle.calls.push_back(Call::of(rank, run_[rank].action));
    if (cycle.texts.size() < most_ranks_shown)
      cycle.texts.push_back(describe_wait(rank, run_[rank].first_need()));
  }
  return cycle;
}

void Deadlocks::let_through(Rank rank) {
  run_.end(&run_[rank].first_need());
  newly_blocked_.push_back(rank);
}

bool Deadlocks::break_cycle(std::vector<Rank> ranks) {
  auto passes = [&](Rank rank) { return may_pass(run_[rank].first_need()); };
  // Buffering is the likelier cause.
  auto chosen = std::ranges::find_if(ranks, [&](Rank rank) {
    return run_[rank].first_need().role == Operation::Role::send && passes(rank);
  });
  if (chosen == ranks.end()) chosen = std::ranges::find_if(ranks, passes);
  if (chosen == ranks.end()) return false;
  std::ranges::rotate(ranks, chosen);
  if (std::ranges::none_of(ranks, [&](Rank rank) { return has_alternative(rank); }))
    run_[ranks[0]].first_need().hidden = std::make_unique<Cycle>(cycle_of(ranks));
  let_through(ranks[0]);
  return true;
}

bool Deadlocks::follow_waits(Rank start) {
  Walk walk = walk_from(start);
  if (walk.is_cycle) return break_cycle(std::move(walk.path));
  bool dead_end =
      walk.end != nobody && (run_[walk.end].state == State::ended || run_[walk.end].state == State::cut_off);
  if (walk.path.empty() || !dead_end || !may_pass(run_[walk.path.back()].first_need())) return false;
  let_through(walk.path.back());
  return true;
}

bool Deadlocks::let_something_through() {
  begin_round();
  bool moved = false;
  for (Rank rank : std::exchange(newly_blocked_, {})) moved |= follow_waits(rank);
  if (moved) return true;
  for (Rank rank = 0; rank < run_.ranks(); ++rank) moved |= follow_waits(rank);
  if (moved) return true;
  // What remains hangs on a deadlock, or on a need other than the one that was followed.
  for (Rank rank = 0; rank < run_.ranks(); ++rank) {
    if (run_[rank].state != State::blocked) continue;
    for (Operation* need : run_[rank].needs) {
      if (need->ended || !may_pass(*need)) continue;
      run_.end(need);
      moved = true;
    }
  }
  return moved;
}

void Deadlocks::report_cut_off() {
  for (Rank rank = 0; rank < run_.ranks(); ++rank) {
    const Action& action = run_[rank].action;
    if (run_[rank].state != State::cut_off || action.kind == Kind::failed) continue;
    const char* when = action.has(flag::unfinished) ? "in"
                       : action.kind == Kind::poll  ? "while it polls with"
                                                    : "after";
    std::vector<Call> calls = {Call::of(rank, action)};
    Findings::Text text{fmt::format("rank {}'s trace ends {} {}", rank, when, call_name(action)), {""}};
    // A thread's wait for its requests reads as a local call.
    bool waits = action.kind == Kind::poll || (action.kind == Kind::local && action.has(flag::unfinished));
    std::vector<const Operation*> open = open_operations(run_[rank]);
    if (auto shown = waits ? open.begin() : std::ranges::find_if(open, blocks_a_thread);
        shown != open.end()) {
      calls.push_back((*shown)->call);
      text.places.push_back(
          fmt::format("its {} has found no partner{}", (*shown)->describe(),
                      blocks_a_thread(*shown) ? ", but other threads might have gone on" : ""));
    }
    findings_.add(Fault::cut_off, Severity::note, calls, [&] { return text; });
  }
}

// A rank that waits for one that was cut off might have gone on, and then so might those that wait for it.
void Deadlocks::spread_doubt() {
  std::multimap<Rank, Rank> waiting_for_rank;
  std::map<const Communicator*, std::vector<Rank>> waiting_for_any;
  std::vector<Rank> doubted;
  for (Rank rank = 0; rank < run_.ranks(); ++rank) {
    Process& process = run_[rank];
    if (process.state == State::cut_off) doubted.push_back(rank);
    if (process.state != State::blocked) continue;
    for (const Operation* need : process.needs) {
      if (!need->ended && need->source == any_source)
        waiting_for_any[need->comm].push_back(rank);
      else if (!need->ended)
        waiting_for_rank.emplace(awaited_rank(*need), rank);
      else if (process.action.has(flag::timing_dependent) &&
               !trace_.info().complete)  // MPI_Waitany needs one.
        doubted.push_back(rank);
    }
  }
  while (!doubted.empty()) {
    Rank rank = doubted.back();
    doubted.pop_back();
    run_[rank].state = State::cut_off;
    while (auto waiter = waiting_for_rank.extract(rank)) doubted.push_back(waiter.mapped());
    std::erase_if(waiting_for_any, [&](const auto& entry) {
      if (entry.first->position_of(rank) < 0) return false;
      doubted.insert(doubted.end(), entry.second.begin(), entry.second.end());
      return true;
    });
  }
}

void Deadlocks::report_abandoned(const Operation& need, Rank finished) {
  Rank rank = need.call.rank;
  std::vector<Call> calls = {blocks_a_thread(&need) ? need.call : Call::of(rank, run_[rank].action)};
  std::string who = finished == nobody ? "all other ranks have" : fmt::format("rank {} has", finished);
  Findings::Text text{fmt::format("{}, but {} finished", describe_wait(rank, need), who), {""}};
  // A message with another tag is usually the one that was meant.
  const Operation* other = need.role == Operation::Role::send || need.use != semantics::Use::program
                               ? nullptr
                               : run_[rank].sends_to_it.find({need.context, need.source, any_tag});
  if (other != nullptr) {
    calls.push_back(other->call);
    text.places.push_back(fmt::format("rank {}'s {} does not match it", other->source, other->describe()));
  }
  if (finished != nobody && run_[finished].finalized) {
    calls.push_back(Call::of(finished, run_[finished].action));
    text.places.push_back(fmt::format("rank {} finishes here", finished));
  }
  findings_.add(Fault::deadlock, run_.severity(), calls, [&] { return text; });
}

void Deadlocks::report_stuck() {
  spread_doubt();
  begin_round();
  bool has_asked_about_communicators = false;
  auto has_ended = [&](Rank rank) { return rank >= 0 && run_[rank].state == State::ended; };
  for (Rank start = 0; start < run_.ranks(); ++start) {
    // No other thread can end a wait for a rank that has finished.
    if (run_[start].state == State::cut_off)
      for (const Operation* open : open_operations(run_[start]))
        if (blocks_a_thread(open) && open->role == Operation::Role::recv && has_ended(open->source))
          report_abandoned(*open, open->source);

    Walk walk = walk_from(start);
    if (walk.path.empty()) continue;
    const Operation& last_need = run_[walk.path.back()].first_need();
    if (walk.is_cycle) {
      Cycle cycle = cycle_of(walk.path);
      auto meets = std::ranges::find(walk.path, Operation::Role::collective,
                                     [&](Rank rank) { return run_[rank].first_need().role; });
      if (meets != walk.path.end() && !std::exchange(has_asked_about_communicators, true))
        refuse_lost_communicators(trace_, describe_wait(*meets, run_[*meets].first_need()));
      findings_.add(Fault::deadlock, cycle.severity, cycle.calls,
                    [&] { return Findings::Text{count_ranks(cycle.calls.size()), cycle.texts}; });
    } else if ((walk.end == nobody || has_ended(walk.end)) && last_need.role != Operation::Role::collective) {
      report_abandoned(last_need, walk.end);
    }
  }
}

}  // namespace ti::check
