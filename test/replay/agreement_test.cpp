// With no contention, the two network models give the same times. A latency here is far above the tolerance.
#include <gtest/gtest.h>

#include "test/replay/programs.h"

namespace ti {
namespace {

using namespace programs;

constexpr double latency = 1e-4;
constexpr double bandwidth = 1e10;
// The flow model also moves a message's envelope, which takes 3 ns.
constexpr double tolerance = latency / 200;

// Pairs of ranks take turns, with computes of a few latencies between, so that either side may be late. Each
// message is answered, so a rank never has two under way.
void add_quiet_program(MemoryTrace& trace, std::mt19937& random) {
  Rank ranks = trace.info().ranks;
  auto think = [&](Rank rank) {
    trace.add(rank, compute(static_cast<double>(random() % 400) * latency / 100));
  };
  for (int round = 0; round < 12; ++round) {
    auto from = static_cast<Rank>(random() % ranks);
    auto to = static_cast<Rank>((from + 1 + random() % (ranks - 1)) % ranks);
    int64_t bytes = int64_t{1} << random() % 23;
    // The receiver says that it is free, so that no third rank's message shares its link.
    program(trace, to, {send(from, 0, 1)});
    program(trace, from, {recv(to, 0, 1)});
    think(from);
    think(to);
    Action message = send(to, bytes);
    message.mode = std::array{SendMode::standard, SendMode::synchronous, SendMode::buffered}[random() % 3];
    switch (random() % 5) {
      case 0:
        program(trace, from, {immediate(message, 0), compute(latency), wait(0)});
        program(trace, to, {immediate(recv(from, bytes), 0), compute(latency), wait(0)});
        break;
      case 1:
        program(trace, from,
                {epoch(Epoch::lock_shared, to),
                 {.kind = Kind::rma,
                  .rma = random() % 2 == 0 ? Rma::put : Rma::get,
                  .send = {to, 0, bytes},
                  .recv = {.count = bytes}},
                 epoch(Epoch::unlock, to),
                 send(to, 0)});
        trace.add(to, recv(from, 0));
        break;
      case 2: trace.add(to, {.kind = Kind::probe, .recv = {from}}); [[fallthrough]];
      default: trace.add(from, message), trace.add(to, recv(from, bytes));
    }
    think(from);
    program(trace, to, {send(from, 0, 2)});
    program(trace, from, {recv(to, 0, 2)});
  }
}

void expect_agreement(ScenarioOptions options) {
  options.cfg.emplace_back("ti/progress:offloaded");  // As loggp takes it to be.
  options.latency = latency;
  options.bandwidth = bandwidth;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    MemoryTrace trace(2 + static_cast<Rank>(seed % 4));
    add_quiet_program(trace, random);
    options.model = Model::flow;
    Prediction flow = predict(trace, options);
    options.model = Model::loggp;
    Prediction loggp = predict(trace, options);
    ASSERT_NEAR(loggp.simulated_time, flow.simulated_time, tolerance) << "seed " << seed;
    ASSERT_NEAR(loggp.mean.waiting, flow.mean.waiting, tolerance) << "seed " << seed;
    ASSERT_NEAR(loggp.mean.transfer, flow.mean.transfer, tolerance) << "seed " << seed;
  }
}

TEST(Agreement, OnEachRealLibrary) {
  expect_agreement({.profile = "openmpi"});
  expect_agreement({.profile = "mpich"});
  expect_agreement({.profile = "openmpi", .eager_limit = 100});
}

TEST(Agreement, OnMeasuredCurves) {
  expect_agreement({.cfg = {"ti/lat-factor:0:1;4000:1.5;65512:4.5", "ti/bw-factor:0:0.5;100000:0.9",
                            "ti/os:0:2e-5:1e-9", "ti/ois:0:1e-5:0", "ti/or:0:3e-5:0"},
                    .profile = "openmpi"});
}

double seconds(const Trace& trace, ScenarioOptions options, Model model) {
  options.model = model;
  options.profile = "openmpi";
  options.latency = latency;
  options.bandwidth = bandwidth;
  return predict(trace, options).simulated_time;
}

// The request travels while the receiver is late; the answer and the data follow.
TEST(Agreement, ARendezvousCrossesThreeTimes) {
  constexpr int64_t bytes = 1'000'000;
  for (double late : {0.0, latency / 2, 5 * latency}) {
    MemoryTrace trace(2);
    program(trace, 0, {send(1, bytes)});
    program(trace, 1, {compute(late), recv(0, bytes)});
    double expected = std::max(late, latency) + 2 * latency + bytes / bandwidth;
    EXPECT_NEAR(seconds(trace, {}, Model::flow), expected, tolerance);
    EXPECT_NEAR(seconds(trace, {}, Model::loggp), expected, tolerance);
    EXPECT_NEAR(seconds(trace, {.cfg = {"ti/send-buffer:64KiB"}}, Model::flow), expected, tolerance);
  }
}

TEST(Agreement, RanksThatComputeTogetherShareTheirCores) {
  MemoryTrace trace(4);
  for (Rank rank = 0; rank < 4; ++rank) trace.add(rank, compute(1));
  for (Model model : {Model::flow, Model::loggp}) {
    EXPECT_DOUBLE_EQ(seconds(trace, {.cfg = {"ti/shared-cores:4"}}, model), 1);
    EXPECT_DOUBLE_EQ(seconds(trace, {.cfg = {"ti/shared-cores:1"}}, model), 4);
    EXPECT_DOUBLE_EQ(seconds(trace, {.cfg = {"ti/shared-cores:2", "ti/crowded-efficiency:0.8"}}, model), 2.5);
  }
}

}  // namespace
}  // namespace ti
