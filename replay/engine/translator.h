// Gives one action's primitives their costs, as instructions.
#pragma once

#include <variant>

#include "replay/engine/part.h"

namespace ti::engine {

// For an action with flag::timing_dependent that is about to block.
void note_timing_dependence(Part& part, Lane& lane, const Action& action);
// Stores an Op::next_page, and what that needs.
void defer_pages(Part& part, Lane& lane, const semantics::Meeting& meeting, int64_t next_page);

// The primitives that nearly all actions come down to. `Out` takes the instructions, and may run each at once
// until it has `stopped`. Nothing here is virtual unless `Base` makes it so.
template <class Out, class Base>
class Translator : public Base {
 public:
  Translator(Part& part, Lane& lane, const Action& action, Out out)
      : out(out), part_(part), lane_(lane), action_(action) {}

  // NOLINTBEGIN(modernize-use-override): they override only where Base is semantics::Primitives.
  TI_INLINE void compute() {
    ComputeRule::Time time = part_.compute_rule.of(lane_.rank, action_);
    if (part_.compute_rule.counts(action_)) {
      part_.tally.counts.counted_compute.add(lane_.weight * time.counted);
      part_.tally.counts.timed_compute.add(lane_.weight * time.timed);
    }
    spend(Op::compute, time.seconds());
  }

  TI_INLINE void handle(Step::Op op, int64_t bytes) {
    double seconds = part_.settings.seconds_to(op, bytes);
    if (part_.job.nodes.competes_for_memory(lane_.rank, bytes, seconds) && op != Step::Op::pack &&
        (lane_.program.internal_traits & trait::in_memory) != 0)
      out.put({.op = op == Step::Op::copy ? Op::copy : Op::reduce, .bytes = bytes});
    else
      spend(Op::overhead, seconds);
  }

  TI_INLINE void send(const semantics::Transfer& message) {
    const Protocols& protocols = part_.protocols;
    uint16_t traits = trait::is_send;
    if (message.use == semantics::Use::program)
      lane_.program.send_type = checked_type(action_.send);
    else
      traits |= lane_.program.internal_traits;
    if (message.peer != proc_null) {
      const Protocol& protocol = protocols.between(lane_.rank, message.peer);
      Delivery delivery = delivery_of(protocol, message.bytes, message.mode, message.keep == Keep::awaited);
      traits |= delivery == Delivery::eager      ? trait::eager
                : delivery == Delivery::buffered ? trait::buffered
                : delivery == Delivery::streamed ? trait::streamed
                                                 : 0;
      // In loggp a rank's messages leave in turn anyway.
      if (message.is_paced && delivery == Delivery::eager &&
          part_.job.scenario.options.model == ti::Model::flow)
        traits |= trait::streamed;
      if (protocols.has_overheads())
        spend(Op::overhead,
              protocols.send_overhead(lane_.rank, protocol, message.bytes, message.keep == Keep::awaited,
                                      delivery != Delivery::rendezvous));
    }
    post(Op::send, message, traits);
    if (protocols.has_overheads() && (traits & trait::eager) != 0)
      spend(Op::overhead, protocols.send_tail(protocols.between(lane_.rank, message.peer)));
  }

  TI_INLINE void recv(const semantics::Transfer& message) {
    if (message.use != semantics::Use::program)
      return post(Op::recv, message, trait::internal | trait::any_size);
    lane_.program.recv_type = checked_type(action_.recv);
    // In a recording, threads can pair messages of one envelope otherwise than here, so a receive that is
    // known to have returned takes any. SimGrid's text loses the size of a derived datatype.
    bool any_size = action_.has(flag::truncated) || action_.recv.count == unknown_size ||
                    (part_.recorded ? action_.received != unknown_size : action_.recv.type->size == 0);
    if (message.peer == any_source || action_.has(flag::any_source))
      part_.tally.counts.wildcard_receives += lane_.times();
    post(Op::recv, message, any_size ? trait::any_size : 0);
  }

  TI_INLINE void meet(const semantics::Meeting& meeting) {
    out = expand(part_, lane_, action_, out, meeting);
  }

  TI_INLINE void await(const semantics::Selection& requests) {
    out.put(Instruction::selecting(Op::await, requests));
  }
  TI_INLINE void await_posted() { out.put({Op::await_posted}); }
  TI_INLINE void await_oldest() { out.put({Op::await_oldest}); }

  TI_INLINE void settle() {
    if (action_.has(flag::timing_dependent)) [[unlikely]]
      note_timing_dependence(part_, lane_, action_);
    out.put({Op::settle});
  }
  // NOLINTEND(modernize-use-override)

  void exchange(uint64_t context, const Communicator& comm, const Exchange& sends) {
    summary(comm, sends);
    part_.exchanges[{context, lane_.rank}] = {&comm, sends};
    post(Op::exchange, {context, lane_.rank, 0, 0, Keep::call}, lane_.program.internal_traits);
  }
  void summary(const Communicator& comm, const Exchange& sends) {
    if (part_.reporter != nullptr) part_.reporter->sent_to_all(part_.lanes.of(lane_.rank), comm, sends);
  }
  void expect_full_exchange(Rank ranks) const { refuse_if_too_dense(part_, lane_, ranks, ranks); }

  void round_mark(const Step& mark) {
    out.put({.op = Op::mark_round, .peer = mark.which, .copies = mark.bytes});
  }

  Out out;

 protected:
  TI_INLINE void spend(Op op, double seconds) {
    if (seconds > 0) out.put({.op = op, .seconds = seconds});
  }

  TI_INLINE void post(Op op, const semantics::Transfer& transfer, uint16_t traits) {
    lane_.program.context = transfer.context;
    out.put({op, {transfer.keep}, traits, transfer.peer, transfer.tag, action_.request, {transfer.bytes}});
  }

  Part& part_;
  Lane& lane_;
  const Action& action_;

 private:
  // SimGrid refuses a message whose two sides name different basic types.
  TI_INLINE int8_t checked_type(const Side& side) const {
    int32_t code = side.type->code;
    bool matches_all = part_.recorded || code == byte_code || code == packed_code || side.bytes() == 0;
    return static_cast<int8_t>(matches_all ? derived_code : code);
  }

  // On a translator of its own, so that the caller's can stay in registers.
  [[gnu::noinline]] static Out expand(Part& part, Lane& lane, const Action& action, Out out,
                                      const semantics::Meeting& meeting) {
    // A broadcast or a reduction works on one vector again and again. The others touch each block once.
    const Action& call = meeting.collective;
    bool is_cached = call.collective <= Collective::exscan && call.send.bytes() <= part.settings.cache_bytes;
    lane.program.internal_traits = trait::internal | (is_cached ? 0 : trait::in_memory);
    Translator<Out, std::monostate> steps(part, lane, action, out);
    for (int64_t page = 0; part.lowering.expand(lane.rank, meeting, page++, steps);) {
      if (!steps.out.stopped) continue;
      defer_pages(part, lane, meeting, page);
      break;
    }
    return steps.out;
  }
};

// Each fills the rank's empty program: with any action, and with what follows its last.
void translate(Part& part, RankState& rank, const Action& action);
void translate_end(Part& part, RankState& rank);
// Puts the page in place of what the lane has run, which ends with an Op::next_page.
void translate_next_page(Part& part, Lane& lane);

}  // namespace ti::engine
