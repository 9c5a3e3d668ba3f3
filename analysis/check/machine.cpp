// Runs a trace without a clock, under the strictest rules that MPI allows: no standard send is buffered, and
// every collective holds its ranks until all have come. What each call means comes from semantics/; here is
// only what the check does with a primitive.

#include <fmt/core.h>

#include <algorithm>

#include "analysis/check/deadlocks.h"
#include "analysis/check/epoch_checks.h"
#include "analysis/check/meetings.h"
#include "analysis/check/rank_checks.h"
#include "semantics/lowering.h"

namespace ti::check {
namespace {

using semantics::Keep;
using semantics::Selection;
using semantics::Transfer;

class Machine final : public semantics::Primitives {
 public:
  Machine(const Trace& trace, Warnings& warnings, Findings& findings)
      : trace_(trace),
        warnings_(warnings),
        findings_(findings),
        reader_(trace.read_all(warnings)),
        lowering_(trace.info(), 0, trace.info().ranks),
        run_(trace.info().ranks),
        messages_(run_, findings),
        meetings_(findings),
        deadlocks_(trace, run_, messages_, findings),
        rank_checks_(findings),
        epoch_checks_(findings) {}

  void run() {
    do {
      while (run_.take_runnable(rank_)) advance();
    } while (messages_.close_wildcards() || deadlocks_.let_something_through());
    meetings_.conclude([&](Rank rank) { return run_[rank].state == State::ended; });
    epoch_checks_.conclude();
    if (!rank_checks_.explains_cut_off()) deadlocks_.report_cut_off();
    deadlocks_.report_stuck();
    messages_.report_unreceived();
  }

 private:
  friend semantics::Lowering;
  using Role = Operation::Role;

  void advance() {
    Process& process = run_[rank_];
    Action action;
    while (process.unmet == 0) {
      for (Operation* need : process.needs) run_.let_go(need);
      process.needs.clear();
      process.first_unmet = 0;
      if (!reader_->next(rank_, action)) return finish();
      if (action.kind == Kind::compute || action.kind == Kind::sleep) continue;
      process.action = action;
      process.finalized |= action.kind == Kind::finalize;
      if (RankChecks::concerns(action)) rank_checks_.see(rank_, action);
      if (action.kind == Kind::epoch || action.kind == Kind::rma)
        epoch_checks_.see(rank_, action, lowering_.epochs(rank_, *action.comm));
      if (!lowering_.lower_common(rank_, action, *this)) lowering_.lower(rank_, action, *this);
      process.action.lists = nullptr;
    }
    process.state = State::blocked;
    deadlocks_.note_blocked(rank_);
  }

  void finish() {
    Process& process = run_[rank_];
    process.state =
        process.finalized || is_complete(trace_.info(), warnings_) ? State::ended : State::cut_off;
    if (process.state == State::cut_off) return;
    rank_checks_.finish(rank_);
    epoch_checks_.finish(rank_);
    process.requests.take({semantics::Which::all}, [&](const Operation* request) {
      if (request->tested) return;
      findings_.add(Fault::incomplete_request, Severity::error, {request->call}, [&] {
        return Findings::Text{fmt::format("rank {} never completes its {}", rank_, request->describe())};
      });
    });
  }

  // The steps of a call need not wait for each other: without a clock, only its last one can block.
  TI_INLINE void keep(Operation* operation, Keep keep) {
    if (keep == Keep::nowhere)
      run_.let_go(operation);
    else if (background_ != nullptr)
      background_->parts.push(operation);
    else if (keep != Keep::request)
      run_.await(operation);
    else if (Operation* forgotten = run_[rank_].requests.keep(operation, run_[rank_].action.request))
      run_.let_go(forgotten);
  }

  Operation* make_whole() {
    Operation* whole = run_.make(rank_, Role::whole);
    run_.settle(whole);
    return whole;
  }

  TI_INLINE void send(const Transfer& message) override {
    keep(messages_.post(rank_, Role::send, message), message.keep);
  }
  TI_INLINE void recv(const Transfer& message) override {
    keep(messages_.post(rank_, Role::recv, message), message.keep);
  }
  void probe(const Transfer& message) override {
    keep(messages_.post(rank_, Role::probe, message), message.keep);
  }

  // One-sided calls need nothing of their target.
  void put(const Transfer& data) override {
    if (data.keep == Keep::request) keep(make_whole(), data.keep);
  }
  void get(const Transfer& data) override { put(data); }

  void meet(const semantics::Meeting& call) override {
    Operation* operation = run_.make(rank_, Role::collective);
    Meeting& meeting = meetings_.join(run_[rank_].action, call.number, *operation);
    if (meeting.is_full()) {
      for (const Meeting::Part& part : meeting.parts) {
        if (!meeting.out_of_step()) report_hidden(findings_, *part.operation);
        run_.settle(part.operation);
      }
      meetings_.close(meeting);
    }
    keep(operation, Keep::awaited);
  }

  TI_INLINE void await(const Selection& requests) override {
    run_[rank_].requests.take(requests, [&](Operation* request) { run_.await(request); });
  }
  // Only a clock could tell how it comes out.
  void test(const Selection& selection) override {
    run_[rank_].requests.take(selection, [&](Operation* request) {
      request->tested = true;
      keep(request, Keep::request);
    });
  }
  void release(const Selection& selection) override {
    run_[rank_].requests.take(selection, [&](Operation* request) { run_.let_go(request); });
  }

  void begin_background() override { background_ = make_whole(); }
  void end_background() override { keep(std::exchange(background_, nullptr), Keep::request); }

  // These are about time, or wait for what keep() has already awaited.
  void compute() override {}
  void pause(double /*seconds*/) override {}
  void handle(Step::Op /*op*/, int64_t /*bytes*/) override {}
  void lock(const Transfer& /*target*/) override {}
  void poll_for(const Transfer& /*message*/) override {}
  void await_posted() override {}
  void await_oldest() override {}
  void flush(uint64_t /*window*/, Rank /*target*/, bool /*remote*/) override {}
  void settle() override {}
  void note() override {}

  const Trace& trace_;
  Warnings& warnings_;
  Findings& findings_;
  std::unique_ptr<Reader> reader_;
  semantics::Lowering lowering_;
  Run run_;
  Messages messages_;
  Meetings meetings_;
  Deadlocks deadlocks_;
  RankChecks rank_checks_;
  EpochChecks epoch_checks_;
  Rank rank_ = 0;                    // That is running.
  Operation* background_ = nullptr;  // The request that is being lowered.
};

}  // namespace

std::vector<Finding> find_faults(const Trace& trace, Warnings& warnings) {
  Findings findings(trace);
  Machine(trace, warnings, findings).run();
  if (warnings.has(Concern::lost_detail))
    for (Fault fault : {Fault::incomplete_request, Fault::unreceived_message, Fault::latent_deadlock,
                        Fault::outside_epoch, Fault::overlapping_epochs})
      findings.doubt(fault);
  std::vector<Finding> found = findings.take();
  if (std::ranges::any_of(found, &Finding::is_error)) refuse_lost_communicators(trace);
  return found;
}

}  // namespace ti::check
