// The primitives of the rarer actions, which are stored before they run.

#include "replay/engine/translator.h"

#include <fmt/core.h>

namespace ti::engine {
namespace {

using semantics::Selection;
using semantics::Transfer;

struct Storer {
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
    warn("an exclusive lock costs a round trip; waiting for another rank's lock is not modelled");
    if (target.peer >= 0) post(Op::one_sided, target, trait::one_sided | trait::internal);
  }

  void flush(uint64_t window, Rank target, bool remote) override {
    uint16_t traits = remote ? trait::acknowledged : 0;
    out.put({.op = Op::flush, .traits = traits, .peer = target, .window = window});
  }

  void test(const Selection& request) override {
    ++part_.tally.counts.timing_dependent_calls;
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
      case Kind::finalize: rank_.finalized = true; return;
      case Kind::phase: return out.put({.op = Op::mark_phase, .level = action_.level});
      case Kind::poll: part_.tally.counts.timing_dependent_calls += action_.send.count; return;
      case Kind::unmodelled:
        ++part_.tally.counts.unmodelled_calls;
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
            protocols.send_overhead(rank_.rank, protocols.between(rank_.rank, target), bytes, false, false));
  }

  // Each source line gets its own warning; a text file's lines share one.
  void warn(const std::string& message) const {
    const Job& job = part_.job;
    if (action_.site != nullptr && !action_.site->file.empty())
      job.warnings.add(action_.site->location() + ": " + message);
    else
      job.warnings.add(message, job.trace.where(rank_.rank, nullptr, action_.line), 1, rank_.rank);
  }
};

}  // namespace

void note_timing_dependence(Part& part, RankState& rank, const Action& action) {
  using enum Kind;
  if (action.kind == wait || action.kind == wait_key || action.kind == wait_all || action.kind == probe) {
    ++part.tally.counts.timing_dependent_calls;
  } else if (!action.has(flag::nonblocking | flag::unfinished)) {
    rank.rare().threaded_call = rank.actions;
    part.has_threads = true;
  }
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
