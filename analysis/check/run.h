// The state of a trace that is being run without a clock: what each rank has posted, and what it waits for.
#pragma once

#include <deque>
#include <memory>

#include "analysis/check/findings.h"
#include "semantics/matching.h"
#include "semantics/requests.h"

namespace ti::check {

struct Meeting;

// Ranks of which each waits for the next.
struct Cycle {
  Severity severity = Severity::error;
  std::vector<Call> calls;
  std::vector<std::string> texts;
};

struct Operation : semantics::Pending {
  // A `whole` is a request that only stands for its parts, if it has any.
  enum class Role : uint8_t { send, recv, probe, collective, whole };

  Role role = Role::whole;
  semantics::Use use = semantics::Use::program;
  SendMode mode = SendMode::standard;
  uint16_t flags = 0;   // Its action's.
  uint8_t holders = 2;  // Its rank, and until it has met its partners, they.
  bool ended = false;
  bool awaited = false;
  bool tested = false;
  uint64_t serial = 0;
  Call call;
  const Communicator* comm = nullptr;
  Side data;
  int64_t received = unknown_size;
  Meeting* meeting = nullptr;
  size_t place_in_meeting = 0;
  semantics::KeptList<Operation> parts;
  // The deadlock that letting it through has hidden. That counts only if it turns out to have a partner.
  std::unique_ptr<Cycle> hidden;

  bool has(uint16_t bits) const { return (flags & bits) != 0; }
  bool is_wildcard() const { return has(flag::any_source) || source == any_source; }
  // "MPI_Recv from rank 2, tag 7"
  std::string describe() const;
};

enum class State : uint8_t { running, blocked, ended, cut_off };

struct Process {
  State state = State::running;
  bool finalized = false;
  Action action;  // The latest. Its lists last only while it is being lowered.
  std::vector<Operation*> needs;
  size_t unmet = 0;
  size_t first_unmet = 0;  // A lower bound.
  semantics::MatchQueue<Operation> sends_to_it;
  semantics::MatchQueue<Operation> receives;
  semantics::Requests<Operation> requests;

  // While it is blocked.
  Operation& first_need() {
    while (needs[first_unmet]->ended) ++first_unmet;
    return *needs[first_unmet];
  }
};

class Run {
 public:
  explicit Run(Rank ranks);

  Rank ranks() const { return static_cast<Rank>(processes_.size()); }
  Process& operator[](Rank rank) { return processes_[rank]; }
  // False if no rank can move.
  bool take_runnable(Rank& rank);

  // For the rank's latest action.
  TI_INLINE Operation* make(Rank rank, Operation::Role role) {
    if (unused_.empty()) unused_.push_back(&operations_.emplace_back());
    Operation* operation = unused_.back();
    unused_.pop_back();
    const Action& action = processes_[rank].action;
    std::destroy_at(operation);
    new (operation) Operation;
    operation->context = 0;
    operation->tag = 0;
    operation->source = operation->destination = proc_null;
    operation->role = role;
    operation->flags = action.flags;
    operation->serial = serial_++;
    operation->call = Call::of(rank, action);
    operation->comm = action.comm;
    return operation;
  }
  // The operation's rank needs it, or its parts, to go on.
  TI_INLINE void await(Operation* operation) {
    if (!operation->parts.empty()) return await_parts(operation);
    Process& process = processes_[operation->call.rank];
    process.needs.push_back(operation);
    operation->awaited = !operation->ended;
    process.unmet += operation->ended ? 0 : 1;
  }
  // Its rank may go on.
  void end(Operation* operation);
  // It has met its partners, or needs none.
  TI_INLINE void settle(Operation* operation) {
    end(operation);
    let_go(operation);
  }
  // For each of its two holders, once that has no more use for it.
  TI_INLINE void let_go(Operation* operation) {
    if (--operation->holders != 0) return;
    if (!operation->parts.empty()) let_go_of_parts(operation);
    unused_.push_back(operation);
  }

  // Once a wildcard has had to choose without the trace saying how, the matches may not be the run's.
  void note_guess() { guessed_ = true; }
  Severity severity() const { return guessed_ ? Severity::note : Severity::error; }

 private:
  [[gnu::noinline]] void await_parts(Operation* whole);
  [[gnu::noinline]] void let_go_of_parts(Operation* whole);

  std::vector<Process> processes_;
  std::vector<Rank> runnable_;
  std::deque<Operation> operations_;
  std::vector<Operation*> unused_;
  uint64_t serial_ = 0;
  bool guessed_ = false;
};

}  // namespace ti::check
