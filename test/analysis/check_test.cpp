// Random valid programs get no error, and each mutation that makes a fault gets one.

#include "analysis/check/check.h"

#include <gmock/gmock.h>

#include <random>

#include "test/trace/memory_trace.h"

namespace ti::check {
namespace {

using Actions = std::vector<Action>;

// All ranks follow one order of events, so the program needs no buffering.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed), trace(2 + pick(5)) {
    // Each kind of collective comes, so that every mutation has a place.
    for (int kind = 0; kind < 4; ++kind) add_collective(kind);
    for (int event = 0; event < 60; ++event) pick(3) == 0 ? add_collective(pick(4)) : add_message();
    for (Actions& actions : trace.actions) {
      // A wait may come anywhere after the event of its request.
      for (size_t i = actions.size(); i-- > 0;)
        if (actions[i].has(flag::nonblocking))
          actions.insert(actions.end() - pick(actions.size() - i),
                         {.kind = Kind::wait, .request = actions[i].request, .comm = &trace.world});
    }
  }

  int pick(size_t choices) { return static_cast<int>(random_() % choices); }

 private:
  const Datatype* any_type() { return simgrid_datatype(pick(2) == 0 ? double_code : 1); }

  void add_maybe_immediate(Rank rank, Action action) {
    if (pick(2) == 0) {
      action.flags |= flag::nonblocking;
      action.request = static_cast<int32_t>(trace.actions[rank].size());
    }
    trace.add(rank, action);
  }

  void add_message() {
    Rank ranks = trace.details.ranks, from = pick(ranks), to = (from + 1 + pick(ranks - 1)) % ranks;
    Side side{to, pick(3), 1 + pick(9), any_type()};
    add_maybe_immediate(from, {.kind = Kind::send, .mode = static_cast<SendMode>(pick(3)), .send = side});
    side.peer = from;
    add_maybe_immediate(
        to, {.kind = Kind::recv, .flags = pick(4) == 0 ? flag::any_source : uint16_t{0}, .recv = side});
  }

  void add_collective(int kind) {
    constexpr Collective kinds[] = {Collective::barrier, Collective::bcast, Collective::reduce,
                                    Collective::allreduce};
    Action action{.kind = Kind::collective, .collective = kinds[kind]};
    if (action.collective != Collective::barrier) action.send = {.count = 1 + pick(9), .type = any_type()};
    if (action.collective >= Collective::reduce) action.reduction = Reduction::sum;
    if (action.collective == Collective::bcast || action.collective == Collective::reduce)
      action.root = pick(trace.details.ranks);
    for (Rank rank = 0; rank < trace.details.ranks; ++rank) trace.add(rank, action);
  }

  std::mt19937 random_;

 public:
  MemoryTrace trace;
};

std::vector<std::string_view> errors_in(const Trace& trace) {
  Warnings warnings;
  std::vector<std::string_view> names;
  for (const Finding& finding : find_faults(trace, warnings))
    if (finding.is_error) names.push_back(finding.rule->name);
  return names;
}

using At = Actions::iterator;

bool drop(Kind kind, Actions& actions, At at) {
  if (at->kind != kind) return false;
  int32_t request = at->request;
  actions.erase(at);
  if (kind != Kind::wait && request != no_request)
    std::erase_if(actions, [&](const Action& action) { return action.request == request; });
  return true;
}

struct Mutation {
  const char* name;
  const char* expected;         // Null where the messages that follow shift, and any error will do.
  bool (*apply)(Actions&, At);  // False if it does not apply there.
};

const Mutation mutations[] = {
    {"drop a receive", nullptr, [](Actions& all, At at) { return drop(Kind::recv, all, at); }},
    {"drop a send", nullptr, [](Actions& all, At at) { return drop(Kind::send, all, at); }},
    {"change a tag", nullptr,
     [](Actions&, At at) { return at->kind == Kind::send && (at->send.tag += 5) != 0; }},
    {"drop a wait", "incomplete-request", [](Actions& all, At at) { return drop(Kind::wait, all, at); }},
    {"drop a collective", nullptr, [](Actions& all, At at) { return drop(Kind::collective, all, at); }},
    {"lengthen a message", "truncation",
     [](Actions&, At at) { return at->kind == Kind::send && ++at->send.count != 0; }},
    {"change a type", "type-mismatch",
     [](Actions&, At at) {
       return at->kind == Kind::recv && (at->recv.type = simgrid_datatype(4)) != nullptr;
     }},
    {"change a root", "collective-mismatch",
     [](Actions&, At at) {
       if (at->kind != Kind::collective || at->collective != Collective::bcast) return false;
       at->root = (at->root + 1) % at->comm->size();
       return true;
     }},
    {"change an operation", "collective-mismatch",
     [](Actions&, At at) {
       return std::exchange(at->reduction,
                            at->reduction == Reduction::sum ? Reduction::max : Reduction::none) ==
              Reduction::sum;
     }},
    {"change a size", "collective-mismatch",
     [](Actions&, At at) {
       return at->kind == Kind::collective && at->send.count > 0 && ++at->send.count != 0;
     }},
    {"swap two collectives", "collective-mismatch",
     [](Actions& all, At at) {
       auto next = std::ranges::find(at + 1, all.end(), Kind::collective, &Action::kind);
       if (at->kind != Kind::collective || next == all.end() || next->collective == at->collective)
         return false;
       std::iter_swap(at, next);
       return true;
     }},
};

constexpr unsigned programs = 150;

TEST(Check, ValidProgramsHaveNoErrors) {
  for (unsigned seed = 0; seed < programs; ++seed)
    ASSERT_THAT(errors_in(RandomProgram(seed).trace), testing::IsEmpty()) << "seed " << seed;
}

TEST(Check, EachMutationIsCaught) {
  for (const Mutation& mutation : mutations) {
    for (unsigned seed = 0; seed < programs; ++seed) {
      RandomProgram program(seed);
      for (bool applied = false; !applied;) {
        Actions& actions = program.trace.actions[program.pick(program.trace.actions.size())];
        applied = mutation.apply(actions, actions.begin() + program.pick(actions.size()));
      }
      std::vector<std::string_view> errors = errors_in(program.trace);
      ASSERT_THAT(errors, testing::Not(testing::IsEmpty())) << mutation.name << ", seed " << seed;
      if (mutation.expected == nullptr) continue;
      ASSERT_THAT(errors, testing::Contains(mutation.expected)) << mutation.name << ", seed " << seed;
    }
  }
}

}  // namespace
}  // namespace ti::check
