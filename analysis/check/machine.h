// Runs a trace without a clock, under the strictest rules that MPI allows: no standard send is buffered, and
// every collective holds its ranks until all have come.
//
// When nothing can move, the waiting ranks form cycles. If a cycle has a call that a library may let through,
// and that did return, the cycle is a latent deadlock: the call is let through, and the run goes on. What is
// still stuck when nothing can be let through is deadlocked on any library.
//
// A wildcard takes the message that it took in the recording, but only once nothing else can move. Any other
// message that it could take by then does not depend on it, so the two race.
#pragma once

#include <deque>
#include <memory>

#include "analysis/check/meetings.h"
#include "analysis/check/rank_checks.h"
#include "replay/engine/match_queue.h"

namespace ti::check {

struct Cycle {
  Severity severity = Severity::error;
  std::vector<Call> calls;
  std::vector<std::string> texts;
};

// A send, a receive, a probe or a part in a collective. Post has its envelope and its links.
struct Operation : engine::Post {
  enum class Role : uint8_t { send, recv, probe, collective, other };

  Role role = Role::other;
  SendMode mode = SendMode::standard;
  uint16_t flags = 0;
  bool ended = false;
  bool awaited = false;
  bool tested = false;
  uint64_t serial = 0;
  Call call;
  const Communicator* comm = nullptr;
  const Datatype* datatype = nullptr;
  int64_t count = 0;
  Meeting* meeting = nullptr;
  // The deadlock that letting it through has hidden. That counts only if it turns out to have a partner.
  std::unique_ptr<Cycle> hidden;

  bool is_wildcard() const { return (flags & flag::any_source) != 0 || source == any_source; }
};

class Machine {
 public:
  Machine(const Trace& trace, Warnings& warnings, Findings& findings);
  void run();

 private:
  enum class State : uint8_t { running, blocked, ended, cut_off };

  struct Process {
    State state = State::running;
    bool finalized = false;
    Action action;  // The latest; its lists are gone.
    std::vector<Operation*> needs;
    size_t unmet = 0;
    size_t first_unmet = 0;  // A lower bound.
    engine::MatchQueue sends_to_it;
    engine::MatchQueue receives;
    std::vector<Operation*> numbered;
    engine::OwnedPosts keyed;
    std::vector<Operation*> open_wildcards;
    uint64_t visited = 0;
  };

  // In machine.cpp.
  void advance(Rank rank);
  void perform(Rank rank, const Action& action);
  Operation* make(Rank rank, const Action& action, Operation::Role role);
  Operation* post_send(Rank rank, const Action& action);
  Operation* post_recv(Rank rank, const Action& action, Operation::Role role);
  Operation* join(Rank rank, const Action& action);
  void keep(Process& process, const Action& action, Operation* operation);
  void await(Process& process, Operation* operation);
  void await_requests(Process& process, const Action& action);
  Operation* take_keyed(Process& process, const RequestKey& key, bool newest);
  void finish(Rank rank);
  void end(Operation* operation);
  void settle(Operation* operation);
  void let_go(Operation* operation);

  // In machine_messages.cpp.
  void pair(Operation* send, Operation* recv);
  void compare(const Operation& send, const Operation& recv);
  void note_races(const Operation& send, const Operation* taken_by);
  void note_race(const Operation& recv, const Operation& rival);
  bool close_wildcards();
  void report_unreceived();
  static std::string describe(const Operation& operation);

  // In machine_deadlocks.cpp.
  bool let_something_through();
  bool follow_waits(Rank start);
  bool break_cycle(std::span<const Rank> ranks);
  Operation* need_of(Rank rank);
  Rank awaited_rank(Operation& need);
  bool may_pass(const Operation& need) const;
  bool has_alternative(Rank rank);
  Cycle cycle_of(std::span<const Rank> ranks);
  void report_hidden(Operation& operation);
  void report_abandoned(Rank rank, Rank finished, Severity severity);
  void report_stuck();
  void report_cut_off();
  void spread_doubt();

  const Trace& trace_;
  Findings& findings_;
  std::unique_ptr<Reader> reader_;
  RankChecks rank_checks_;
  Meetings meetings_;
  std::vector<Process> processes_;
  std::vector<Rank> runnable_;
  std::vector<Rank> newly_blocked_;
  std::vector<std::pair<Operation*, Operation*>> held_pairs_;  // Sends and the wildcards that take them.
  std::deque<Operation> operations_;
  std::vector<Operation*> unused_;
  uint64_t serial_ = 0;
  uint64_t walks_ = 0;
  uint64_t first_walk_of_round_ = 0;
  // A wildcard had to choose without the trace saying how, so the matches that follow may not be the run's.
  bool guessed_ = false;
};

}  // namespace ti::check
