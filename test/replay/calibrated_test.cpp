// What calibration adds to the flow model, on links that carry a megabyte in a millisecond.
#include <gtest/gtest.h>

#include "support/error.h"
#include "test/replay/programs.h"

namespace ti {
namespace {

using namespace programs;

constexpr int64_t megabyte = 1'000'000;
// The latency, in seconds and in milliseconds. The tolerances are a tenth of it.
constexpr double hop = 1e-5;
constexpr double hop_ms = hop * 1e3;

double milliseconds(const Trace& trace, const std::string& buffer = "1MB", double latency = hop) {
  ScenarioOptions options{
      .cfg = {"ti/send-buffer:" + buffer}, .profile = "openmpi", .latency = latency, .bandwidth = 1e9};
  return predict(trace, options).simulated_time * 1e3;
}

Action exchange_with(Rank peer, int64_t bytes) {
  return {.kind = Kind::sendrecv, .send = {peer, 0, bytes}, .recv = {peer, 0, bytes}};
}

TEST(Streams, PingPongTakesAsLongAsWithout) {
  MemoryTrace trace(2);
  program(trace, 0, {send(1, 3 * megabyte), recv(1, 3 * megabyte)});
  program(trace, 1, {recv(0, 3 * megabyte), send(0, 3 * megabyte)});
  EXPECT_NEAR(milliseconds(trace, "1MB", 1e-3), 2 * (3 + 3), 0.001);
  EXPECT_NEAR(milliseconds(trace, "0", 1e-3), 2 * (3 + 3), 0.001);
}

TEST(Streams, ASendEndsOnceItsLastPieceIsInTheBuffer) {
  MemoryTrace trace(2);
  program(trace, 0, {send(1, 3 * megabyte), compute(10e-3)});
  program(trace, 1, {compute(5e-3), recv(0, 3 * megabyte)});
  EXPECT_NEAR(milliseconds(trace, "0"), 5 + 2 * hop_ms + 3 + 10, 0.001);
  EXPECT_NEAR(milliseconds(trace, "1MB"), 5 + 2 * hop_ms + 2 + 10, 0.001);
  EXPECT_NEAR(milliseconds(trace, "4MB"), 5 + hop_ms + 10, 0.001);
}

// With an eager limit of 10 MB.
double with_window(const Trace& trace, const std::string& window) {
  ScenarioOptions options{.cfg = {"ti/send-buffer:2MB", "ti/receive-window:" + window,
                                  "ti/async-small-thresh:10000000", "ti/send-is-detached-thresh:10000000"},
                          .profile = "openmpi",
                          .latency = 1e-9,
                          .bandwidth = 1e9};
  return predict(trace, options).simulated_time * 1e3;
}

TEST(Streams, OnlyAWindowGetsThroughWhileTheReceiverComputes) {
  auto steps = [](int count, double compute_seconds, const std::string& window) {
    MemoryTrace trace(2);
    for (int step = 0; step < count; ++step) {
      program(trace, 0, {compute(1e-6), send(1, 2 * megabyte), recv(1, 0)});
      program(trace, 1, {immediate(recv(0, 2 * megabyte), 0), compute(compute_seconds), wait(0), send(0, 0)});
    }
    return with_window(trace, window);
  };
  EXPECT_NEAR(steps(1, 5e-3, "0"), 5, 0.01);
  EXPECT_NEAR(steps(1, 5e-3, "1MB"), 5 + 1, 0.01);
  // The receiver is back before the window is full.
  EXPECT_NEAR(steps(1, 0.5e-3, "1MB"), 2, 0.01);
  // Each stall widens it by a quarter, until it holds the message.
  EXPECT_NEAR(steps(6, 5e-3, "1MB"), 6 * 5 + 1 + 0.75 + 0.4375 + 0.047, 0.01);
  // After 40 ms the next, wider window goes.
  EXPECT_NEAR(steps(1, 50e-3, "400kB"), 50 + 2 - 0.4 - 0.5, 0.01);
}

TEST(Streams, AnEagerMessageBeyondTheBufferNeedsItsSenderButNoReceive) {
  MemoryTrace unreceived(2);
  program(unreceived, 0, {send(1, 6 * megabyte), send(1, 8, 1)});
  program(unreceived, 1, {recv(0, 8, 1), recv(0, 6 * megabyte)});
  EXPECT_NEAR(with_window(unreceived, "0"), 6, 0.01);
  unreceived.actions[0][0].mode = SendMode::synchronous;
  EXPECT_THROW(with_window(unreceived, "0"), ProgramFault);

  MemoryTrace overlapped(2);
  program(overlapped, 0, {immediate(send(1, 6 * megabyte), 0), compute(10e-3), wait(0)});
  overlapped.add(1, recv(0, 6 * megabyte));
  EXPECT_NEAR(with_window(overlapped, "0"), 10 + 4, 0.01);
}

TEST(Streams, AnEagerMessageWaitsForRoomInTheBuffer) {
  MemoryTrace trace(2);
  program(trace, 0, {send(1, 4 * megabyte), immediate(send(1, 4 * megabyte), 0), compute(10e-3), wait(0)});
  program(trace, 1, {recv(0, 4 * megabyte), recv(0, 4 * megabyte)});
  EXPECT_NEAR(with_window(trace, "0"), 2 + 10 + 4, 0.01);
}

TEST(Streams, AnExchangeOverlapsIfTheLateRankWasComputing) {
  MemoryTrace trace(2);
  program(trace, 0, {compute(5e-3), exchange_with(1, megabyte)});
  program(trace, 1, {exchange_with(0, megabyte)});
  EXPECT_NEAR(milliseconds(trace), 5 + 3 * hop_ms + 1, 0.001);
}

TEST(Streams, AnAnswerWaitsBehindAWholeMessageIfTheLateRankWasBlocked) {
  for (int64_t pieces : {1, 8}) {
    MemoryTrace trace(3);
    program(trace, 0, {recv(2, 0), exchange_with(1, pieces * megabyte)});
    program(trace, 1, {exchange_with(0, pieces * megabyte)});
    program(trace, 2, {compute(5e-3), send(0, 0)});
    EXPECT_NEAR(milliseconds(trace), 5 + 4 * hop_ms + 2 * pieces, 0.001);
    EXPECT_NEAR(milliseconds(trace, "0"), 5 + 4 * hop_ms + pieces, 0.001);
  }
}

TEST(Streams, NoiseMovesEachTransfersEndAndKeepsTheMean) {
  auto trip_ms = [](int trips, double jitter) {
    MemoryTrace trace(2);
    for (int trip = 0; trip < trips; ++trip) {
      program(trace, trip % 2, {send(1 - trip % 2, megabyte)});
      program(trace, 1 - trip % 2, {recv(trip % 2, megabyte)});
    }
    ScenarioOptions options{.cfg = {"ti/send-buffer:1MB"}, .profile = "openmpi", .bandwidth = 1e9};
    options.jitter = jitter;
    return predict(trace, options).simulated_time * 1e3 / trips;
  };
  EXPECT_NE(trip_ms(1, 0.01), trip_ms(1, 0));
  EXPECT_NEAR(trip_ms(1, 0.01), trip_ms(1, 0), 0.015);
  EXPECT_NEAR(trip_ms(400, 0.01), trip_ms(400, 0), 0.002);
}

TEST(OneQueue, TheFirstOfSeveralEagerMessagesArrivesEarly) {
  MemoryTrace trace(3);
  program(trace, 0, {send(1, 50'000), send(2, 50'000), send(1, 50'000)});
  program(trace, 1, {recv(0, 50'000), compute(1), recv(0, 50'000)});
  program(trace, 2, {recv(0, 50'000)});
  for (auto [answer, first] : {std::pair{"yes", 50e-6}, {"no", 100e-6}}) {
    ScenarioOptions options{.cfg = {std::string("ti/one-queue:") + answer},
                            .profile = "openmpi",
                            .latency = hop,
                            .bandwidth = 1e9};
    EXPECT_NEAR(predict(trace, options).simulated_time, 1 + hop + first, 1e-6);
  }
}

// Ranks 3 to 5 leave the first message a quarter of its receiver's link, and the second gets the rest of the
// sender's.
TEST(OneQueue, ABusyReceiverHoldsUpNoLaterMessage) {
  MemoryTrace trace(6);
  program(trace, 0, {send(1, 50'000), send(2, 30'000)});
  program(trace, 1, {recv(0, 50'000), recv(3, 50'000), recv(4, 50'000), recv(5, 50'000)});
  program(trace, 2, {recv(0, 30'000), compute(1)});
  for (Rank rank : {3, 4, 5}) program(trace, rank, {send(1, 50'000)});
  ScenarioOptions options{
      .cfg = {"ti/one-queue:yes"}, .profile = "openmpi", .latency = hop, .bandwidth = 1e9};
  EXPECT_NEAR(predict(trace, options).simulated_time, 1 + hop + 50e-6 + 30e-6 / 0.75, 1e-6);
}

TEST(OneQueue, AnAnswerWaitsBehindDataForAnotherRank) {
  MemoryTrace trace(3);
  program(trace, 0, {compute(0.1e-3), send(1, megabyte)});
  program(trace, 1, {send(2, megabyte), recv(0, megabyte)});
  program(trace, 2, {recv(1, megabyte)});
  for (auto [answer, expected] : {std::pair{"yes", 2e-3 + 4 * hop}, {"no", 1.1e-3 + 3 * hop}}) {
    ScenarioOptions options{.cfg = {"ti/send-buffer:1MB", std::string("ti/one-queue:") + answer},
                            .profile = "openmpi",
                            .latency = hop,
                            .bandwidth = 1e9};
    EXPECT_NEAR(predict(trace, options).simulated_time, expected, 1e-6);
  }
}

TEST(SendLoad, SlowsOnlyTheComputationThatOverlapsATransfer) {
  for (auto [computed, expected] : {std::pair{10e-3, 10.5e-3}, {0.1e-3, 0.2e-3}}) {
    MemoryTrace trace(2);
    program(trace, 0, {send(1, megabyte), compute(computed)});
    program(trace, 1, {recv(0, megabyte)});
    ScenarioOptions options{.cfg = {"ti/send-load:0.5"},
                            .profile = "openmpi",
                            .latency = hop,
                            .bandwidth = 1e9,
                            .eager_limit = megabyte};
    EXPECT_NEAR(2 * predict(trace, options).mean.compute, expected, 1e-6);
  }
}

TEST(SharedCores, RanksThatKeepTheirCoresLeaveAnotherIdle) {
  auto seconds = [](Rank ranks, Rank second_worker, const std::string& keep) {
    MemoryTrace trace(ranks);
    for (Rank rank : {0, second_worker}) trace.add(rank, compute(1));
    return predict(trace, {.cfg = {"ti/shared-cores:2", "ti/ranks-keep-cores:" + keep}}).simulated_time;
  };
  EXPECT_DOUBLE_EQ(seconds(4, 2, "yes"), 2);
  EXPECT_DOUBLE_EQ(seconds(4, 1, "yes"), 1);
  EXPECT_DOUBLE_EQ(seconds(4, 2, "no"), 1);
  EXPECT_DOUBLE_EQ(seconds(3, 2, "yes"), 1);
}

TEST(SharedCores, TheSchedulerWastesTimeOnlyWhileRanksCompete) {
  MemoryTrace trace(2);
  trace.add(0, compute(1));
  trace.add(1, compute(4));
  ScenarioOptions options{.cfg = {"ti/shared-cores:1", "ti/crowded-efficiency:0.8"}};
  EXPECT_DOUBLE_EQ(predict(trace, options).simulated_time, 2 / 0.8 + 3);
  options.cfg.back() = "ti/crowded-efficiency:1.5";
  EXPECT_THROW(predict(trace, options), InputError);
}

}  // namespace
}  // namespace ti
