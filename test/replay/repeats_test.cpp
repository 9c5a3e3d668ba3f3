// Skipped steps and rounds, against --exact.
#include <gtest/gtest.h>

#include "support/error.h"
#include "test/replay/programs.h"

namespace ti {
namespace {

using namespace programs;

using Body = std::vector<std::vector<Action>>;  // By rank.

void add_part(Body& body, std::mt19937& random) {
  auto ranks = static_cast<Rank>(body.size());
  int64_t bytes = int64_t{8} << random() % 16;
  bool balanced = random() % 2 == 0;
  double seconds = 1e-6 * static_cast<double>(1 << random() % 8);
  uint64_t pattern = random() % 5;
  auto stride = static_cast<Rank>(1 + random() % (ranks - 1));
  for (Rank rank = 0; rank < ranks; ++rank) {
    auto add = [&](std::initializer_list<Action> actions) { body[rank].insert(body[rank].end(), actions); };
    Rank right = (rank + stride) % ranks;
    Rank left = (rank + ranks - stride) % ranks;
    add({compute(seconds * (balanced ? 1 : 1 + static_cast<double>(random() % 8) / 16))});
    if (pattern == 0) add({collective(Collective::allreduce, bytes)});
    if (pattern == 1) add({collective(Collective::bcast, bytes)});
    if (pattern == 2 || pattern == 3)
      add({immediate(recv(left, bytes), 0),
           immediate(recv(right, bytes, 1), 1),
           immediate(send(right, bytes), 2),
           immediate(send(left, bytes, 1), 3),
           compute(pattern == 3 ? seconds : 0),
           {.kind = Kind::wait_all}});
    if (pattern == 4 && rank > 0) add({recv(rank - 1, bytes)});
    if (pattern == 4 && rank + 1 < ranks) add({send(rank + 1, bytes)});
  }
}

Body random_body(Rank ranks, std::mt19937& random) {
  Body body(ranks);
  for (uint64_t parts = 1 + random() % 3; parts > 0; --parts) add_part(body, random);
  return body;
}

void repeat(MemoryTrace& trace, const Body& body, uint64_t steps) {
  for (size_t rank = 0; rank < body.size(); ++rank)
    for (uint64_t step = 0; step < steps; ++step) program(trace, static_cast<Rank>(rank), body[rank]);
}

// Returns whether anything was skipped.
bool expect_near_exact(const Trace& trace, ScenarioOptions options, double share) {
  Prediction quick = predict(trace, options);
  options.exact = true;
  Prediction exact = predict(trace, options);
  double bound = share * exact.simulated_time;
  EXPECT_NEAR(quick.simulated_time, exact.simulated_time, bound);
  EXPECT_NEAR(quick.mean.compute, exact.mean.compute, bound);
  EXPECT_NEAR(quick.mean.transfer + quick.mean.waiting, exact.mean.transfer + exact.mean.waiting, bound);
  EXPECT_NEAR(quick.mean.waiting, exact.mean.waiting, 2 * bound);
  EXPECT_EQ(quick.actions, exact.actions);
  EXPECT_EQ(quick.messages, exact.messages);
  EXPECT_EQ(exact.simulated_messages, exact.messages);
  return quick.simulated_messages < quick.messages;
}

ScenarioOptions random_machine(std::mt19937& random) {
  return {.profile = random() % 2 == 0 ? "openmpi" : "mpich",
          .model = random() % 3 == 0 ? Model::loggp : Model::flow,
          .ranks_per_node = 1 << random() % 3};
}

TEST(RepeatedSteps, StayWithinHalfAPercent) {
  constexpr int programs = 30;
  int shortened = 0;
  for (int seed = 0; seed < programs; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    auto ranks = static_cast<Rank>(2 + random() % 14);
    MemoryTrace trace(ranks);
    for (uint64_t phases = 1 + random() % 2; phases > 0; --phases) {
      repeat(trace, random_body(ranks, random), 1);
      repeat(trace, random_body(ranks, random), 100 + random() % 400);
    }
    shortened += expect_near_exact(trace, random_machine(random), 0.005) ? 1 : 0;
  }
  EXPECT_GE(shortened, programs / 2);
}

Body halo_and_sum(Rank ranks, double seconds, int64_t bytes) {
  Body body(ranks);
  for (Rank rank = 0; rank < ranks; ++rank)
    body[rank] = {compute(seconds), immediate(recv((rank + ranks - 1) % ranks, bytes), 0),
                  send((rank + 1) % ranks, bytes), wait(0), collective(Collective::allreduce, 8)};
  return body;
}

const ScenarioOptions real_library{.profile = "openmpi"};

TEST(RepeatedSteps, AreSimulatedAgainWhenComputeOrSizesChange) {
  MemoryTrace trace(6);
  Body one_slow = halo_and_sum(6, 1e-5, 1000);
  one_slow[4][0] = compute(9e-5);
  for (const Body& body : {halo_and_sum(6, 1e-5, 1000), one_slow, halo_and_sum(6, 1e-5, 500'000)})
    repeat(trace, body, 300);
  EXPECT_TRUE(expect_near_exact(trace, real_library, 1e-6));
}

TEST(RepeatedSteps, AreFoundInsideAFewLongOnes) {
  MemoryTrace trace(4);
  for (int outer = 0; outer < 3; ++outer) {
    repeat(trace, halo_and_sum(4, 1e-5, 1000), 200);
    repeat(trace, Body(4, {collective(Collective::bcast, 1 << 20)}), 1);
  }
  EXPECT_TRUE(expect_near_exact(trace, real_library, 1e-6));
}

TEST(RepeatedSteps, MeetATransferThatEndsAmongThem) {
  constexpr int64_t checkpoint = 20'000'000;
  MemoryTrace trace(4);
  trace.add(0, immediate(send(2, checkpoint, 7), 1));
  trace.add(2, immediate(recv(0, checkpoint, 7), 1));
  repeat(trace, halo_and_sum(4, 1e-6, 100'000), 1000);
  for (Rank rank : {0, 2}) trace.add(rank, wait(1));
  expect_near_exact(trace, real_library, 0.005);
}

TEST(RepeatedSteps, HaveTheSameBitsOnAnyThreads) {
  MemoryTrace trace(12);
  repeat(trace, halo_and_sum(12, 1e-5, 1000), 500);
  ScenarioOptions options{.profile = "openmpi", .model = Model::loggp};
  Prediction one = predict(trace, options);
  Prediction three = predict(trace, options, {.threads = 3});
  EXPECT_LT(one.simulated_messages, one.messages / 10);
  EXPECT_EQ(one.simulated_time, three.simulated_time);
  EXPECT_EQ(one.mean.waiting, three.mean.waiting);
}

TEST(RepeatedSteps, AreAllSimulatedAsSimGridDoes) {
  MemoryTrace trace(4);
  repeat(trace, halo_and_sum(4, 1e-5, 1000), 200);
  EXPECT_FALSE(expect_near_exact(trace, {.profile = "simgrid"}, 0));
}

TEST(RepeatedSteps, DoNotHideADeadlockAfterThem) {
  MemoryTrace trace(4);
  repeat(trace, halo_and_sum(4, 1e-5, 1000), 200);
  trace.add(1, recv(2, 8, 99));
  EXPECT_THROW(predict(trace, real_library), ProgramFault);
}

TEST(RepeatedRounds, StayWithinTwoPercent) {
  constexpr std::array algorithms = {"allgather:ring", "allgather:neighbor", "allreduce:ring"};
  int shortened = 0;
  for (int seed = 0; seed < 5; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    constexpr Rank ranks = 200;
    MemoryTrace trace(ranks);
    int64_t bytes = int64_t{16384} << random() % 4;
    for (Rank rank = 0; rank < ranks; ++rank)
      program(trace, rank,
              {compute((seed < 3 ? 1e-9 : 1e-6) * static_cast<double>(random() % 20)),
               seed % 3 == 2 ? collective(Collective::allreduce, bytes * ranks)
                             : collective(Collective::allgather, bytes)});
    ScenarioOptions options = random_machine(random);
    options.algorithms = {algorithms[seed % 3]};
    shortened += expect_near_exact(trace, options, 0.02) ? 1 : 0;
  }
  EXPECT_GE(shortened, 2);
}

TEST(RepeatedRounds, OfAPairwiseExchangeAreCutOnlyWhereAllRoutesAreAlike) {
  MemoryTrace trace(128);
  for (Rank rank = 0; rank < 128; ++rank)
    program(trace, rank, {compute(1e-8 * (rank * 37 % 100)), collective(Collective::alltoall, 1 << 16)});
  for (const char* algorithm : {"alltoall:pairwise", "alltoall:exchange"}) {
    ScenarioOptions options{.profile = "mpich", .algorithms = {algorithm}, .ranks_per_node = 2};
    EXPECT_TRUE(expect_near_exact(trace, options, 0.02)) << algorithm;
    options.topology = Topology::torus;
    EXPECT_FALSE(expect_near_exact(trace, options, 0.02)) << algorithm;
  }
}

}  // namespace
}  // namespace ti
