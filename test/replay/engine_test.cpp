#include <gmock/gmock.h>

#include <map>
#include <random>

#include "replay/replay.h"
#include "support/error.h"
#include "test/replay/programs.h"

namespace ti {
namespace {

using namespace programs;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr double L = 5e-6, o = 1e-6, g = 2e-6, G = 1e-9;
constexpr int64_t eager = 1001, rendezvous = 100001;
const ScenarioOptions loggp{.model = Model::loggp, .loggp = {L, o, g, G}};
constexpr double wire(int64_t bytes) { return static_cast<double>(bytes - 1) * G; }

#define EXPECT_TIME(trace, options, seconds) \
  EXPECT_NEAR(predict(trace, options).simulated_time, seconds, 1e-12)

TEST(LogGp, PingPong) {
  for (auto [bytes, trips] : {std::pair{eager, 1}, {rendezvous, 3}}) {
    MemoryTrace trace(2);
    for (int i = 0; i < 10; ++i) {
      program(trace, 0, {send(1, bytes), recv(1, bytes)});
      program(trace, 1, {recv(0, bytes), send(0, bytes)});
    }
    EXPECT_TIME(trace, loggp, 20 * (2 * o + trips * L + wire(bytes)));
  }
}

TEST(LogGp, RendezvousWaitsForALateReceiver) {
  MemoryTrace trace(2);
  program(trace, 0, {send(1, rendezvous), compute(1)});
  program(trace, 1, {compute(0.5), recv(0, rendezvous)});
  EXPECT_TIME(trace, loggp, 0.5 + 2 * L + wire(rendezvous) + 1);
}

TEST(LogGp, PipelineMovesAtTheGap) {
  constexpr int ranks = 6, blocks = 700;
  MemoryTrace trace(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    for (int i = 0; i < blocks; ++i) {
      if (rank > 0) trace.add(rank, recv(rank - 1, eager));
      if (rank + 1 < ranks) trace.add(rank, send(rank + 1, eager));
    }
  }
  EXPECT_TIME(trace, loggp, (ranks - 1) * (2 * o + L + wire(eager)) + (blocks - 1) * (g + wire(eager)));
}

TEST(LogGp, BinomialTree) {
  MemoryTrace trace(64);
  for (Rank rank = 0; rank < 64; ++rank) trace.add(rank, collective(Collective::bcast, eager));
  EXPECT_TIME(trace, loggp, 6 * (2 * o + L + wire(eager)));
}

TEST(LogGp, FlatTreesAreLimitedAtTheRoot) {
  for (Collective kind : {Collective::scatter, Collective::gather}) {
    MemoryTrace trace(100);
    for (Rank rank = 0; rank < 100; ++rank) trace.add(rank, collective(kind, eager));
    EXPECT_TIME(trace, loggp, 2 * o + L + wire(eager) + 98 * (g + wire(eager)));
  }
}

// Both models, on a network where the bytes of a `mega` message take `moving` when it is alone.
class BothModels : public testing::TestWithParam<Model> {
 protected:
  static constexpr int64_t mega = 1'000'000;
  static constexpr double hop = 1e-4;
  static constexpr double moving = 1e-3;
  static constexpr double trip = 3 * hop + moving;
  static constexpr double tolerance = hop / 200;

  Prediction run(const Trace& trace, const ReplayControl& control = {}) {
    return predict(trace, options, control);
  }
  void expect_time(const Trace& trace, double seconds) {
    EXPECT_NEAR(run(trace).simulated_time, seconds, tolerance);
  }

  ScenarioOptions options{.cfg = {"ti/progress:offloaded"},
                          .profile = "openmpi",
                          .model = GetParam(),
                          .latency = hop,
                          .bandwidth = 1e9};
};

INSTANTIATE_TEST_SUITE_P(Engine, BothModels, testing::Values(Model::flow, Model::loggp));

TEST_P(BothModels, SplitsTheTime) {
  MemoryTrace trace(2);
  program(trace, 0, {compute(1), send(1, mega)});
  program(trace, 1, {recv(0, mega)});
  TimeSplit mean = run(trace).mean;
  EXPECT_NEAR(mean.compute, 0.5, tolerance);
  EXPECT_NEAR(mean.waiting, 0.5, tolerance);
  EXPECT_NEAR(mean.transfer, trip, tolerance);
}

TEST_P(BothModels, SendModes) {
  for (auto [mode, bytes, seconds] : {std::tuple{SendMode::standard, int64_t{8}, 2.0},
                                      {SendMode::synchronous, 8, 3 + hop},
                                      {SendMode::standard, mega, 3 + trip - hop},
                                      {SendMode::buffered, mega, 2}}) {
    MemoryTrace trace(2);
    program(trace, 0, {{.kind = Kind::send, .mode = mode, .send = {1, 0, bytes}}, compute(2)});
    program(trace, 1, {compute(1), recv(0, bytes)});
    expect_time(trace, seconds);
  }
}

TEST_P(BothModels, WildcardTakesTheEarliestSender) {
  MemoryTrace trace(3);
  program(trace, 0, {recv(any_source, 8), compute(5), recv(1, 8)});
  program(trace, 1, {compute(2), send(0, 8)});
  program(trace, 2, {compute(1), send(0, 8)});
  expect_time(trace, 6 + hop);
}

TEST_P(BothModels, ProbeWaitsAndLeavesTheMessage) {
  MemoryTrace trace(2);
  program(trace, 0, {compute(1), send(1, mega)});
  program(trace, 1, {{.kind = Kind::probe, .recv = {0}}, compute(1), recv(0, mega)});
  expect_time(trace, 2 + trip);
}

TEST_P(BothModels, NonblockingCollectiveOverlapsCompute) {
  MemoryTrace trace(2);
  for (Rank rank : {0, 1})
    program(trace, rank, {immediate(collective(Collective::bcast, mega), 0), compute(trip / 2), wait(0)});
  expect_time(trace, trip);
}

TEST_P(BothModels, CommunicatorsKeepMessagesApart) {
  Communicator reversed(7, {1, 0}, 2);
  auto on_reversed = [&](Action action) {
    action.comm = &reversed;
    return action;
  };
  MemoryTrace trace(2);
  program(trace, 0, {on_reversed(send(0, 8)), compute(1), send(1, 8)});
  program(trace, 1, {recv(0, 8), compute(1), on_reversed(recv(1, 8))});
  expect_time(trace, 2 + hop);
}

TEST_P(BothModels, CancelledAndFreedRequestsHoldNothingUp) {
  Action cancelled = immediate(recv(1, 8, 9), 0);
  cancelled.flags |= flag::cancelled;
  MemoryTrace trace(2);
  program(
      trace, 0,
      {cancelled, wait(0), immediate(send(1, mega), 0), {.kind = Kind::release, .request = 0}, compute(2)});
  program(trace, 1, {compute(1), recv(0, mega)});
  expect_time(trace, 2);
}

TEST_P(BothModels, OneSidedEpochs) {
  Action put{.kind = Kind::rma, .rma = Rma::put, .send = {1, 0, mega}};
  Action get{.kind = Kind::rma, .rma = Rma::get, .send = {1}, .recv = {.count = mega}};
  MemoryTrace fenced(2);
  program(fenced, 0, {epoch(Epoch::fence), put, put, epoch(Epoch::fence)});
  program(fenced, 1, {epoch(Epoch::fence), epoch(Epoch::fence), compute(1)});
  // Each fence is a barrier of one latency, and a put has no handshake.
  expect_time(fenced, 1 + 3 * hop + 2 * moving);

  MemoryTrace passive(2);
  program(passive, 0,
          {epoch(Epoch::lock_shared, 1), get, epoch(Epoch::flush, 1), put, epoch(Epoch::unlock, 1)});
  expect_time(passive, 4 * hop + 2 * moving);

  MemoryTrace exposed(2);
  program(exposed, 0,
          {epoch(Epoch::start, proc_null, exposed.keep({.destinations = {1}})), put, epoch(Epoch::complete)});
  program(
      exposed, 1,
      {compute(1), epoch(Epoch::post, proc_null, exposed.keep({.destinations = {0}})), epoch(Epoch::wait)});
  expect_time(exposed, 1 + 3 * hop + moving);
}

TEST_P(BothModels, CollectiveIoDoesNotCountItsWaitTwice) {
  MemoryTrace trace(2);
  program(trace, 0, {{.kind = Kind::io, .flags = flag::synchronising, .seconds = 3}});
  program(trace, 1, {compute(2), {.kind = Kind::io, .flags = flag::synchronising, .seconds = 1}});
  expect_time(trace, 3 + hop);
  options.cpu_speedup = 2;
  expect_time(trace, 2 + hop);
}

TEST_P(BothModels, PhasesLeaveOutTheSetUp) {
  MemoryTrace trace(1);
  program(trace, 0,
          {compute(5), {.kind = Kind::phase, .level = 1}, compute(2), {.kind = Kind::phase}, compute(1)});
  EXPECT_EQ(run(trace).phases, (std::map<int32_t, double>{{0, 1}, {1, 2}}));
  options.phase = 1;
  expect_time(trace, 2);
  options.phase = 4;
  EXPECT_THAT([&] { run(trace); }, ThrowsMessage<InputError>(HasSubstr("phases 0, 1")));
}

TEST_P(BothModels, RefusesFaultyPrograms) {
  MemoryTrace cycle(2);
  for (Rank rank : {0, 1}) program(cycle, rank, {send(1 - rank, mega, 4), recv(1 - rank, mega, 4)});
  EXPECT_THAT([&] { run(cycle); },
              ThrowsMessage<ProgramFault>(AllOf(HasSubstr("rank 0 is stuck in MPI_Send to rank 1, tag 4"),
                                                HasSubstr("rank 1 is stuck in MPI_Send to rank 0"))));
  MemoryTrace truncated(2);
  truncated.add(0, send(1, 9));
  truncated.add(1, recv(0, 8));
  EXPECT_THAT([&] { run(truncated); },
              ThrowsMessage<ProgramFault>(HasSubstr("receives 8 bytes, but rank 0 sends it 9")));

  // Both only send, so neither is stuck.
  MemoryTrace two_roots(2);
  for (Rank rank : {0, 1}) two_roots.add(rank, collective(Collective::bcast, 8, rank));
  EXPECT_THAT([&] { run(two_roots); }, ThrowsMessage<ProgramFault>(HasSubstr("collective calls differ")));
}

TEST_P(BothModels, ACutOffRunIsNoDeadlock) {
  Action barrier = collective(Collective::barrier, 0);
  barrier.flags = flag::unfinished;
  MemoryTrace trace(4);
  trace.details.complete = false;
  program(trace, 0, {compute(2)});
  program(trace, 1, {compute(1), barrier});
  program(trace, 2, {recv(1, 8)});
  program(trace, 3, {recv(any_source, 8)});
  for (int threads : {1, 3}) {
    Prediction part = run(trace, {.threads = threads});
    EXPECT_FALSE(part.complete);
    EXPECT_EQ(part.simulated_time, 2);
  }

  // Ranks that wait for each other are deadlocked whatever became of a third.
  MemoryTrace hung(3);
  hung.details.complete = false;
  for (Rank rank : {0, 1}) hung.add(rank, recv(1 - rank, 8));
  EXPECT_THAT([&] { run(hung); }, ThrowsMessage<ProgramFault>(HasSubstr("deadlock: 2 of 3 ranks")));
}

TEST_P(BothModels, ACallUnderThreadsHoldsUpOnlyItsOwn) {
  MemoryTrace trace(2);
  for (Rank rank : {0, 1}) {
    Action threaded = send(1 - rank, mega);
    threaded.flags = flag::timing_dependent;
    program(trace, rank, {threaded, recv(1 - rank, mega)});
  }
  for (int threads : {1, 2}) EXPECT_NEAR(run(trace, {.threads = threads}).simulated_time, trip, tolerance);
}

TEST_P(BothModels, ManyPendingMessagesKeepTheirOrder) {
  // Any two of the messages swapped would be a truncation.
  constexpr int tags = 100;
  MemoryTrace trace(2);
  trace.add(1, compute(1));
  for (int round = 0; round < 3; ++round) {
    for (int tag = 0; tag < tags; ++tag) {
      trace.add(0, send(1, 1 + round * tags + tag, tag));
      int wanted = round == 1 ? tag : tags - 1 - tag;
      trace.add(1, recv(0, 1 + round * tags + wanted, round == 1 ? any_tag : wanted));
    }
  }
  EXPECT_EQ(run(trace).messages, 3 * tags);
}

std::unique_ptr<MemoryTrace> random_trace(unsigned seed) {
  std::mt19937 random(seed);
  auto trace = std::make_unique<MemoryTrace>(2 + random() % 11);
  for (int32_t round = 0; round < 8; ++round) add_random_round(*trace, random, round);
  return trace;
}

// One message comes much later than the rest, which are closer together than a receive takes.
TEST(LogGp, TakesManyMessagesInTheOrderThatTheyEnd) {
  constexpr Rank senders = 101;
  for (double last : {1e-4, 1.0}) {
    MemoryTrace trace(senders + 1);
    for (Rank rank = 1; rank <= senders; ++rank) {
      int turn = rank * 37 % senders;
      program(trace, rank, {compute(turn == senders - 1 ? last : turn * 1e-7), send(0, 1)});
      trace.add(0, immediate(recv(rank, 1), rank));
    }
    trace.add(0, {.kind = Kind::wait_all});
    EXPECT_TIME(trace, loggp, o + L + std::max(last, (senders - 1) * g) + o);
  }
}

// Plans each rank's steps as one page, however the replay asks.
struct AllAtOnce : Collectives {
  explicit AllAtOnce(std::shared_ptr<const Collectives> library) : library(std::move(library)) {}
  void plan(const CollectiveCall& call, Schedule& schedule) const override {
    schedule.turn_to(0, INT32_MAX);
    library->plan(call, schedule);
  }
  std::shared_ptr<const Collectives> library;
};

TEST_P(BothModels, ACollectiveIsTheSamePageByPage) {
  using enum Collective;
  for (auto [kind, algorithm] : {std::pair{alltoall, "alltoall:pairwise"},
                                 {alltoall, "alltoall:exchange"},
                                 {alltoallv, "alltoallv:pairwise"},
                                 {allgather, "allgather:neighbor"},
                                 {allgatherv, "allgatherv:ring"},
                                 {allreduce, "allreduce:ring"},
                                 {bcast, "bcast:pipeline"},
                                 {bcast, "bcast:scatter_ring"},
                                 {reduce, "reduce:pipeline"}}) {
    // A page has 15 rounds, so the first ends exactly where a page does.
    for (Rank ranks : {16, algorithm == std::string("alltoall:exchange") ? 32 : 38}) {
      MemoryTrace trace(ranks);
      for (Rank rank = 0; rank < ranks; ++rank) {
        Action call = collective(kind, kind == bcast || kind == reduce ? 400'000 : 5'000, 3);
        Lists lists;
        for (Rank peer = 0; peer < ranks; ++peer) {
          lists.send_counts.push_back(1'000 * (rank + peer));
          lists.recv_counts.push_back(1'000 * (kind == alltoallv ? rank + peer : peer));
        }
        if (kind == alltoallv || kind == allgatherv) call.lists = trace.keep(lists);
        call.amount = 1e5;
        program(trace, rank, {compute(rank % 5 * hop), ranks == 16 ? call : immediate(call, 0), wait(0)});
      }
      options.algorithms = {algorithm};
      Warnings warnings;
      Scenario scenario = make_scenario(options, trace.info(), warnings);
      Prediction paged = replay(trace, scenario, warnings);
      scenario.collectives = std::make_shared<AllAtOnce>(scenario.collectives);
      Prediction whole = replay(trace, scenario, warnings);
      EXPECT_EQ(paged.messages, whole.messages) << algorithm;
      EXPECT_EQ(paged.simulated_time, whole.simulated_time) << algorithm;
      EXPECT_EQ(paged.mean.waiting, whole.mean.waiting) << algorithm;
    }
  }
}

TEST(Pages, ADenseCollectiveHasFewStepsOnEach) {
  MemoryTrace trace(4096);
  Warnings warnings;
  Scenario scenario =
      make_scenario({.algorithms = {"allgather:ring", "alltoall:pairwise"}}, trace.info(), warnings);
  for (Collective kind : {Collective::allgather, Collective::alltoall}) {
    Action call = collective(kind, 65536);
    call.comm = &trace.world;
    Schedule schedule;
    schedule.turn_to(7, 10);
    scenario.collectives->plan({call, 5, 4096}, schedule);
    EXPECT_EQ(schedule.steps().size(), 30);
    EXPECT_TRUE(schedule.has_later_page());
  }
}

TEST(LogGp, SameBitsOnAnyNumberOfThreads) {
  for (unsigned seed = 0; seed < 25; ++seed) {
    auto trace = random_trace(seed);
    Prediction one = predict(*trace, loggp);
    for (int threads : {2, 3, 7}) {
      Prediction many = predict(*trace, loggp, {.threads = threads});
      ASSERT_EQ(many.simulated_time, one.simulated_time) << "seed " << seed;
      ASSERT_EQ(many.mean.waiting, one.mean.waiting) << "seed " << seed;
      ASSERT_EQ(many.mean.transfer, one.mean.transfer) << "seed " << seed;
    }
  }
}

struct Auditor : Observer {
  void track_began(Track track, const Endpoint& parent) override { ends[track] = parent.time; }
  void segment(const Segment& segment) override {
    EXPECT_EQ(segment.begin, std::exchange(ends[segment.track], segment.end));
    EXPECT_LT(segment.begin, segment.end);
    if (segment.activity == Activity::blocked) EXPECT_LE(segment.cause->time, segment.end);
  }
  void delivered(const Message& message, uint64_t /*action*/, double time) override {
    ++deliveries;
    EXPECT_LE(message.sender.time, time);
  }

  std::map<Track, double> ends;
  uint64_t deliveries = 0;
};

TEST_P(BothModels, ObserverSeesAllTimeAndEachMessageOnce) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    auto trace = random_trace(seed);
    Auditor auditor;
    Prediction observed = run(*trace, {.observer = &auditor});
    EXPECT_EQ(observed.simulated_time, run(*trace).simulated_time);
    EXPECT_EQ(auditor.ends[observed.last_rank], observed.simulated_time);
    EXPECT_EQ(auditor.deliveries, observed.messages);
  }
}

}  // namespace
}  // namespace ti
