// Random valid programs get no error, and each mutation that makes a fault gets one. On programs whose calls
// come in any order, check and replay agree on deadlock.

#include "analysis/check/check.h"

#include <gmock/gmock.h>

#include <random>

#include "support/error.h"
#include "test/replay/programs.h"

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

constexpr unsigned random_programs = 150;

TEST(Check, ValidProgramsHaveNoErrors) {
  for (unsigned seed = 0; seed < random_programs; ++seed)
    ASSERT_THAT(errors_in(RandomProgram(seed).trace), testing::IsEmpty()) << "seed " << seed;
}

TEST(Check, EachMutationIsCaught) {
  for (const Mutation& mutation : mutations) {
    for (unsigned seed = 0; seed < random_programs; ++seed) {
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

// Every send has its receive and every collective all its ranks, but some ranks make their calls out of turn.
// With `epochs`, pairs of ranks also open and close one.
void add_disorderly_program(MemoryTrace& trace, std::mt19937& random, bool epochs) {
  using namespace programs;
  Rank ranks = trace.info().ranks;
  int32_t requests = 0;
  auto add = [&](Rank rank, const Action& action, bool may_be_immediate) {
    if (!may_be_immediate || random() % 3 != 0) return trace.add(rank, action);
    program(trace, rank, {immediate(action, requests), wait(requests)});
    ++requests;
  };
  for (int event = 0; event < 10; ++event) {
    auto from = static_cast<Rank>(random() % ranks);
    auto to = static_cast<Rank>((from + 1 + random() % (ranks - 1)) % ranks);
    auto tag = static_cast<int32_t>(random() % 2);
    Action message = send(to, 8, tag);
    message.mode = static_cast<SendMode>(random() % 4 % 3);
    switch (random() % 8) {
      case 0: {
        Action meeting = std::array{collective(Collective::barrier, 0), collective(Collective::allreduce, 8),
                                    epoch(Epoch::fence)}[random() % (epochs ? 3 : 2)];
        for (Rank rank = 0; rank < ranks; ++rank) add(rank, meeting, false);
        break;
      }
      case 1:
        if (!epochs) break;
        program(trace, to,
                {epoch(Epoch::post, proc_null, trace.keep({.destinations = {from}})), epoch(Epoch::wait)});
        program(trace, from,
                {epoch(Epoch::start, proc_null, trace.keep({.destinations = {to}})), epoch(Epoch::complete)});
        break;
      case 2:
        for (auto [rank, peer] : {std::pair(from, to), std::pair(to, from)})
          add(rank, {.kind = Kind::sendrecv, .send = {peer, tag, 8}, .recv = {peer, tag, 8}}, true);
        break;
      case 3: add(to, {.kind = Kind::probe, .recv = {from, tag}}, false); [[fallthrough]];
      default: add(from, message, true), add(to, recv(from, 8, tag), true);
    }
  }
  // Only messages move, and never past their own waits, so that nothing but the order is wrong.
  for (int move = 0; move < 6; ++move) {
    Actions& actions = trace.actions[random() % ranks];
    if (actions.size() < 2) continue;
    auto first = actions.begin() + static_cast<int>(random() % (actions.size() - 1));
    if (first[1].kind == Kind::send || first[1].kind == Kind::recv || first[1].kind == Kind::sendrecv)
      std::iter_swap(first, first + 1);
  }
}

bool replay_gets_stuck(const MemoryTrace& original, Model model, bool no_buffering) {
  MemoryTrace trace(original.info().ranks);
  trace.actions = original.actions;
  for (Actions& actions : trace.actions)
    for (Action& action : actions)
      if (no_buffering && action.mode == SendMode::standard) action.mode = SendMode::synchronous;
  try {
    programs::predict(trace, {.model = model});
    return false;
  } catch (const ProgramFault& fault) {
    EXPECT_THAT(fault.what(), testing::StartsWith("deadlock"));
    return true;
  }
}

// A replay that buffers small sends is stuck just if there is a deadlock, and one that buffers none also if
// there is a latent one.
TEST(Check, AgreesWithReplayOnDeadlock) {
  int certain = 0;
  int latent = 0;
  constexpr int seeds = 600;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random(seed);
    MemoryTrace trace(2 + static_cast<Rank>(seed % 4));
    // A library may let a fence or a start through, and replay never does.
    bool epochs = seed % 3 == 0;
    add_disorderly_program(trace, random, epochs);
    std::vector<std::string_view> errors = errors_in(trace);
    bool is_certain = std::erase(errors, "deadlock") != 0;
    bool is_latent = std::erase(errors, "latent-deadlock") != 0;
    ASSERT_THAT(errors, testing::IsEmpty()) << "seed " << seed;
    certain += is_certain ? 1 : 0;
    latent += is_latent && !is_certain ? 1 : 0;
    for (Model model : {Model::flow, Model::loggp}) {
      ASSERT_EQ(replay_gets_stuck(trace, model, true), is_certain || is_latent) << "seed " << seed;
      if (!epochs) ASSERT_EQ(replay_gets_stuck(trace, model, false), is_certain) << "seed " << seed;
    }
  }
  for (int count : {certain, latent, seeds - certain - latent}) EXPECT_GT(count, seeds / 20);
}

// The sender's two threads reached the trace in one order and MPI in the other.
TEST(Check, AReceiveThatReturnedWasNotTruncated) {
  MemoryTrace trace(2);
  for (int64_t bytes : {8, 4}) trace.add(0, programs::send(1, bytes));
  for (int64_t bytes : {4, 8}) trace.add(1, {.kind = Kind::recv, .recv = {0, 0, bytes}, .received = bytes});
  EXPECT_THAT(errors_in(trace), testing::IsEmpty());
  trace.actions[1][0].flags = flag::truncated;
  EXPECT_THAT(errors_in(trace), testing::ElementsAre("truncation"));
}

// The synchronous send reached MPI first, so the first receive took it and let its thread go on.
TEST(Check, AgreesWithReplayOnASendThatOvertookAnother) {
  using namespace programs;
  MemoryTrace trace(2);
  Action overtaking = immediate(send(1, 8), 0);
  overtaking.mode = SendMode::synchronous;
  overtaking.flags |= flag::timing_dependent;
  Action its_return = wait(0);
  its_return.flags = flag::continued | flag::timing_dependent;
  program(trace, 0, {send(1, 8), overtaking, its_return, send(1, 8, 1)});
  program(trace, 1, {recv(0, 8), recv(0, 8, 1), recv(0, 8)});
  EXPECT_THAT(errors_in(trace), testing::IsEmpty());
  for (Model model : {Model::flow, Model::loggp}) EXPECT_FALSE(replay_gets_stuck(trace, model, false));
}

// A letter for each of rank 0's calls: fence, closing fence, lock, put and unlock.
std::vector<std::string_view> errors_on_window(std::string_view calls) {
  MemoryTrace trace(2);
  for (char call : calls) {
    Action action = call == 'p'   ? Action{.kind = Kind::rma, .send = {1, 0, 8}}
                    : call == 'l' ? programs::epoch(Epoch::lock_shared, 1)
                    : call == 'u' ? programs::epoch(Epoch::unlock, 1)
                                  : programs::epoch(Epoch::fence);
    if (call == 'c') action.flags = flag::closing;
    trace.add(0, action);
    if (call == 'f' || call == 'c') trace.add(1, action);
  }
  return errors_in(trace);
}

TEST(Check, ALockMayLieBetweenFenceEpochsButNotWithinOne) {
  for (const char* legal : {"fpflpu", "lpufpf", "fpflpufpf", "fclpuf", "flpu"})
    EXPECT_THAT(errors_on_window(legal), testing::IsEmpty()) << legal;
  for (const char* wrong : {"flpuf", "fplpuf", "flupf", "flpufflpuf"})
    EXPECT_THAT(errors_on_window(wrong), testing::ElementsAre("overlapping-epochs")) << wrong;
}

}  // namespace
}  // namespace ti::check
