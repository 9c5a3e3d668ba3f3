// The primitives of the rarer actions, which are stored before they run.

#include "replay/engine/translator.h"

#include <fmt/core.h>

#include "replay/node/recorded_nodes.h"

namespace ti::engine {
namespace {

using semantics::Selection;
using semantics::Transfer;

struct Storer {
  static constexpr bool stopped = true;
  Program* program;
  TI_INLINE void put(const Instruction& instruction) const { program->put(instruction); }
};

class FullTranslator final : public Translator<Storer, semantics::Primitives> {
 public:
  FullTranslator(Part& part, RankState& rank, const Action& action)
      : Translator(part, rank, action, {&rank.program}) {}

  void pause(double seconds) override { spend(Op::sleep, part_.settings.sleep(seconds)); }

  void probe(const Transfer& message) override { post(Op::recv, message, trait::probe); }

  void poll_for(const Transfer& message) override {
    out.put({Op::poll_work});
    out.put({.op = Op::poll_look, .peer = message.peer, .tag = message.tag});
    post(Op::recv, message, trait::probe | trait::instant);
    out.put({Op::settle});
    out.put({Op::poll_rest});
  }

  void put(const Transfer& data) override {
    pay_for_one_sided(data.peer, data.bytes);
    post(Op::one_sided, data, trait::one_sided | trait::is_send);
  }

  void get(const Transfer& data) override {
    // An accumulate that also fetches has paid with its put.
    if (action_.rma == Rma::get) pay_for_one_sided(data.peer, 0);
    post(Op::one_sided, data, trait::one_sided);
  }

  void lock(const Transfer& target) override {
    if (target.peer >= 0) post(Op::one_sided, target, trait::one_sided | trait::internal);
  }

  void acquire(uint64_t window, Rank target, bool exclusive) override {
    if (target == proc_null) return;
    if (exclusive && part_.job.scenario.options.model == ti::Model::loggp)
      warn("in loggp an exclusive lock costs a round trip; only --model flow waits for another rank's lock");
    out.put({.op = exclusive ? Op::lock_exclusive : Op::lock_shared, .peer = target, .window = window});
    out.put({Op::settle});
  }

  void unlock(uint64_t window, Rank target) override {
    if (target != proc_null) out.put({.op = Op::unlock, .peer = target, .window = window});
  }

  void flush(uint64_t window, Rank target, bool remote) override {
    uint16_t traits = remote ? trait::acknowledged : 0;
    out.put({.op = Op::flush, .traits = traits, .peer = target, .window = window});
  }

  void test(const Selection& request) override {
    part_.tally.counts.timing_dependent_calls += lane_.times();
    out.put(Instruction::selecting(Op::test, request));
    out.put({Op::test_look});
  }

  void release(const Selection& request) override { out.put(Instruction::selecting(Op::release, request)); }

  void begin_background() override {
    out.put({Op::spawn, {Keep::request}, trait::background, proc_null, 0, action_.request});
  }
  void end_background() override {}

  void note() override {
    auto with_label = [&](std::string_view what) {
      return fmt::format("{} {}{}", call_name(action_), what,
                         action_.label != nullptr ? ": " + *action_.label : "");
    };
    switch (action_.kind) {
      case Kind::init: return out.put({Op::mark_init});
      case Kind::finalize: static_cast<RankState&>(lane_).finalized = true; return;
      case Kind::phase: return out.put({.op = Op::mark_phase, .level = action_.level});
      case Kind::poll:
        part_.tally.counts.timing_dependent_calls += lane_.times() * action_.polls;
        return out.put({.op = Op::polled, .level = action_.polls});
      case Kind::create: part_.tally.counts.node_groups += node::makes_node_group(action_) ? 1 : 0; return;
      case Kind::unmodelled:
        part_.tally.counts.unmodelled_calls += lane_.times();
        return warn(with_label("is not modelled, and takes no time in the prediction"));
      case Kind::failed: return warn(with_label("failed in the recorded run"));
      default: return;
    }
  }

 private:
  void pay_for_one_sided(Rank target, int64_t bytes) {
    const Protocols& protocols = part_.protocols;
    if (target != proc_null && protocols.has_overheads())
      spend(Op::overhead,
            protocols.send_overhead(lane_.rank, protocols.between(lane_.rank, target), bytes, false, false));
  }

  // Each source line gets its own warning; a text file's lines share one.
  void warn(const std::string& message) const {
    const Job& job = part_.job;
    if (action_.site != nullptr && !action_.site->file.empty())
      job.warnings.add(action_.site->location() + ": " + message, {}, lane_.times());
    else
      job.warnings.add(message, job.trace.where(lane_.rank, nullptr, action_.line), lane_.times(),
                       lane_.rank);
  }
};

}  // namespace

void note_timing_dependence(Part& part, Lane& lane, const Action& action) {
  RankState& rank = part.lanes.of(lane.rank);
  using enum Kind;
  bool chooses =
      action.kind == wait || action.kind == wait_key || action.kind == wait_all || action.kind == probe;
  if (chooses) part.tally.counts.timing_dependent_calls += lane.times();
  // A continued wait is the return of a blocking call that another thread overlapped.
  if ((!chooses || action.has(flag::continued)) && !action.has(flag::nonblocking | flag::unfinished)) {
    rank.rare().threaded_call = rank.actions;
    part.has_threads = true;
  }
}

void defer_pages(Part& part, Lane& lane, const semantics::Meeting& meeting, int64_t next_page) {
  auto& unfinished = lane.program.meeting = std::make_unique<UnfinishedMeeting>(
      UnfinishedMeeting{meeting.collective, nullptr, meeting.number, next_page});
  if (const Lists* lists = meeting.collective.lists) {
    if (part.latest_lists == nullptr || *part.latest_lists != *lists)
      part.latest_lists = std::make_shared<Lists>(*lists);
    unfinished->lists = part.latest_lists;
    unfinished->collective.lists = unfinished->lists.get();
  }
  lane.program.put({Op::next_page});
}

void translate_next_page(Part& part, Lane& lane) {
  Program& program = lane.program;
  std::vector<Instruction> after(program.instructions.begin() + program.next, program.instructions.end());
  program.instructions.clear();
  program.next = 0;
  UnfinishedMeeting& meeting = *program.meeting;
  static const Action counted_with_the_first_page;
  Translator<Storer, std::monostate> steps(part, lane, counted_with_the_first_page, {&program});
  if (part.lowering.expand(lane.rank, {meeting.collective, meeting.number}, meeting.next_page++, steps))
    program.put({Op::next_page});
  else
    program.meeting.reset();
  program.instructions.insert(program.instructions.end(), after.begin(), after.end());
}

void translate(Part& part, RankState& rank, const Action& action) {
  FullTranslator translator(part, rank, action);
  part.lowering.lower(rank.rank, action, translator);
}

void translate_end(Part& part, RankState& rank) {
  static const Action end{.kind = Kind::finalize};
  FullTranslator translator(part, rank, end);
  part.lowering.lower_end(rank.rank, translator);
}

}  // namespace ti::engine
