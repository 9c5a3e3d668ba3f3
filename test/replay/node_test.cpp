// What the ranks of a host share, which protocol a transport has, and when a library makes progress. The
// links between hosts carry a megabyte in a millisecond.
#include <gtest/gtest.h>

#include <fstream>

#include "test/replay/programs.h"

namespace ti::node_tests {
namespace {

using namespace programs;

constexpr int64_t megabyte = 1'000'000;

ScenarioOptions cluster(std::vector<std::string> cfg, int32_t ranks_per_node = 1, Model model = Model::flow) {
  return {.cfg = std::move(cfg),
          .profile = "openmpi",
          .model = model,
          .latency = 1e-7,
          .bandwidth = 1e9,
          .ranks_per_node = ranks_per_node};
}

double milliseconds(const Trace& trace, const ScenarioOptions& options) {
  return predict(trace, options).simulated_time * 1e3;
}

// Each rank of the first half sends to one of the second.
void add_pairs(MemoryTrace& trace, int64_t bytes, int messages = 1) {
  Rank half = trace.info().ranks / 2;
  for (Rank rank = 0; rank < half; ++rank) {
    for (int i = 0; i < messages; ++i) {
      trace.add(rank, send(rank + half, bytes));
      trace.add(rank + half, recv(rank, bytes));
    }
  }
}

class Node : public testing::TestWithParam<Model> {};
INSTANTIATE_TEST_SUITE_P(, Node, testing::Values(Model::flow, Model::loggp));

TEST_P(Node, LongMessagesShareItsMemory) {
  MemoryTrace trace(32);
  add_pairs(trace, 10 * megabyte);
  EXPECT_NEAR(milliseconds(trace, cluster({"ti/memory-bandwidth:48GBps"}, 32, GetParam())), 10, 0.01);
  EXPECT_NEAR(milliseconds(trace, cluster({"ti/memory-bandwidth:4800GBps"}, 32, GetParam())), 1, 0.01);
}

TEST(FullNodes, BrucksCopiesStayInACacheThatHoldsTheirBuffers) {
  MemoryTrace trace(64);
  for (Rank rank = 0; rank < 64; ++rank) trace.add(rank, collective(Collective::alltoall, 2048));
  auto time_with = [&](const std::string& cache) {
    ScenarioOptions options = cluster({"ti/memory-bandwidth:48GBps", "ti/cache-size:" + cache}, 64);
    options.algorithms = {"alltoall:bruck"};
    return milliseconds(trace, options);
  };
  // Each rank copies its 128 KiB eight times, at 10 GB/s or at its part of 16.
  EXPECT_NEAR(time_with("131072") - time_with("262144"), 8 * 131072 * (64 / 16e6 - 1 / 10e6), 0.1);
}

TEST(FullNodes, CrayMpichReducesMoreThanACellOnOneLevel) {
  auto messages = [](const char* profile, int64_t bytes) {
    MemoryTrace trace(32);
    for (Rank rank = 0; rank < 32; ++rank) trace.add(rank, collective(Collective::allreduce, bytes));
    return predict(trace, {.profile = profile, .ranks_per_node = 8}).messages;
  };
  EXPECT_EQ(messages("cray-mpich", 256), messages("mpich", 256));
  EXPECT_EQ(messages("cray-mpich", 257), 32 * 5);
  EXPECT_EQ(messages("cray-mpich", 2049), 2 * 32 * 5);
}

TEST_P(Node, CopiesShareItsMemory) {
  MemoryTrace trace(16);
  for (Rank rank = 0; rank < 16; ++rank) trace.add(rank, collective(Collective::allreduce, 10 * megabyte));
  auto time_with = [&](const std::string& rate) {
    ScenarioOptions options =
        cluster({"ti/memory-bandwidth:48GBps", "ti/reduce-rate:" + rate}, 16, GetParam());
    options.algorithms = {"allreduce:recursive_doubling"};
    return milliseconds(trace, options);
  };
  // A copy, four messages and four reductions, each of which takes 160 MB through 16 GB/s.
  EXPECT_NEAR(time_with("5GBps"), 90, GetParam() == Model::flow ? 0.1 : 2);
  EXPECT_NEAR(time_with("50GBps"), 90, GetParam() == Model::flow ? 0.1 : 2);
}

TEST_P(Node, RanksShareItsCardsAndAMessageTakesOne) {
  MemoryTrace crowd(16);
  add_pairs(crowd, megabyte);
  EXPECT_NEAR(milliseconds(crowd, cluster({}, 8, GetParam())), 8, 0.01);
  MemoryTrace pair(2);
  add_pairs(pair, megabyte);
  EXPECT_NEAR(milliseconds(pair, cluster({"ti/cards:4"}, 1, GetParam())), 4, 0.01);
}

TEST_P(Node, ShortMessagesHaveARateForEachRankAndOneForAll) {
  MemoryTrace trace(16);
  add_pairs(trace, 8, 1000);
  EXPECT_NEAR(milliseconds(trace, cluster({"ti/rank-message-rate:1e6"}, 8, GetParam())), 1, 0.01);
  EXPECT_NEAR(milliseconds(trace, cluster({"ti/node-message-rate:1e6"}, 8, GetParam())), 8, 0.02);
}

TEST_P(Node, OnlySimGridTalksThroughTheCard) {
  std::string path = testing::TempDir() + "ticc-card-" + std::to_string(getpid()) + ".xml";
  MemoryTrace trace(4);
  add_pairs(trace, megabyte);
  auto time_on = [&](const char* bandwidth, const char* profile) {
    std::ofstream(path)
        << "<platform version='4.1'><cluster id='c' prefix='n' suffix='' radical='0-3' speed='1Gf'"
        << " core='4' lat='1us' bw='" << bandwidth << "'/></platform>";
    return milliseconds(trace,
                        {.platform = path, .profile = profile, .model = GetParam(), .ranks_per_node = 4});
  };
  EXPECT_EQ(time_on("1GBps", "openmpi"), time_on("4GBps", "openmpi"));
  EXPECT_GT(time_on("1GBps", "simgrid"), 3 * time_on("4GBps", "simgrid"));
}

TEST(SharedHosts, LogGpHasTheSameBitsOnAnyNumberOfThreads) {
  std::mt19937 random(7);
  MemoryTrace trace(22);
  for (int32_t round = 0; round < 12; ++round) add_random_round(trace, random, round);
  ScenarioOptions options = cluster({}, 4, Model::loggp);
  double alone = predict(trace, options).simulated_time;
  for (int threads : {2, 5, 9})
    EXPECT_EQ(predict(trace, options, {.threads = threads}).simulated_time, alone);
}

TEST(Transports, UcxHasALowerLimitForSendsThatDoNotBlock) {
  for (bool blocks : {true, false}) {
    MemoryTrace trace(2);
    program(trace, 0,
            blocks ? std::vector{send(1, 100'000)} : std::vector{immediate(send(1, 100'000), 0), wait(0)});
    trace.add(0, compute(5e-3));
    program(trace, 1, {compute(5e-3), recv(0, 100'000)});
    EXPECT_NEAR(milliseconds(trace, cluster({"ti/transport:ucx"})), blocks ? 5 : 10.1, 0.01);
    EXPECT_NEAR(milliseconds(trace, cluster({"ti/transport:tcp"})), 10.1, 0.01);
  }
}

TEST(Progress, ARendezvousWaitsForTheRanksThatDriveIt) {
  auto time_with = [](double sender, double receiver, const std::string& driver, const char* buffer) {
    MemoryTrace trace(2);
    program(trace, 0, {immediate(send(1, 2 * megabyte), 0), compute(sender), wait(0)});
    program(trace, 1, {immediate(recv(0, 2 * megabyte), 0), compute(receiver), wait(0)});
    return milliseconds(trace, cluster({"ti/progress:" + driver, std::string("ti/send-buffer:") + buffer}));
  };
  for (const char* buffer : {"0", "100kB"}) {
    EXPECT_NEAR(time_with(5e-3, 5e-3, "offloaded", buffer), 5, 0.01);
    EXPECT_NEAR(time_with(0, 5e-3, "receiver", buffer), 7, 0.01);
    EXPECT_NEAR(time_with(5e-3, 0, "receiver", buffer), 5, 0.01);
    EXPECT_NEAR(time_with(5e-3, 0, "both-ranks", buffer), 7, 0.01);
  }
}

TEST(Progress, ARequestBehindTheLastDataIsAnsweredBeforeTheNextCompute) {
  MemoryTrace trace(2);
  for (int step = 0; step < 2; ++step) {
    program(trace, 0, {immediate(send(1, 2 * megabyte), 0), compute(5e-3), wait(0)});
    program(trace, 1, {immediate(recv(0, 2 * megabyte), 0), compute(5e-3), wait(0)});
  }
  // The sender gains the buffer's millisecond on its second step, and need not wait for the receiver.
  EXPECT_NEAR(milliseconds(trace, cluster({"ti/send-buffer:1MB"})), 13, 0.01);
}

TEST(Progress, PollsKeepARendezvousMoving) {
  MemoryTrace trace(2);
  program(trace, 0, {send(1, 2 * megabyte)});
  program(trace, 1,
          {immediate(recv(0, 2 * megabyte), 0), {.kind = Kind::poll, .polls = 50}, compute(5e-3), wait(0)});
  EXPECT_NEAR(milliseconds(trace, cluster({})), 5, 0.01);
}

TEST(Progress, ANonblockingCollectiveTakesItsLaterStepsInsideMpi) {
  MemoryTrace trace(8);
  for (Rank rank = 0; rank < 8; ++rank)
    program(trace, rank, {immediate(collective(Collective::barrier, 0), 0), compute(5e-3), wait(0)});
  ScenarioOptions options = cluster({});
  options.latency = 1e-3;
  EXPECT_NEAR(milliseconds(trace, options), 7, 0.01);
  options.cfg = {"ti/progress:offloaded"};
  EXPECT_NEAR(milliseconds(trace, options), 5, 0.01);
}

TEST(Topologies, ATaperSlowsOnlyWhatLeavesItsSwitch) {
  auto time_with = [](Rank ranks, double taper) {
    MemoryTrace trace(ranks);
    add_pairs(trace, megabyte);
    ScenarioOptions options = cluster({});
    options.topology = Topology::fat_tree;
    options.taper = taper;
    return milliseconds(trace, options);
  };
  EXPECT_NEAR(time_with(32, 1), 1, 0.01);
  EXPECT_NEAR(time_with(32, 4), 4, 0.01);
  EXPECT_NEAR(time_with(16, 4), 1, 0.01);
}

TEST(Placements, TheBestKeepsPartnersOnOneNode) {
  for (Rank ranks : {64, 62}) {
    MemoryTrace trace(ranks);
    add_pairs(trace, megabyte);
    ScenarioOptions options = cluster({}, 4);
    EXPECT_GT(milliseconds(trace, options), 3.9);
    options.placement = Placement::best;
    EXPECT_LT(milliseconds(trace, options), 0.2);
  }
}

TEST(NamedPlatforms, APingPongMeasuresTheLatencyAndBandwidthAskedFor) {
  auto one_way = [](const char* name, int64_t bytes, std::optional<double> latency = {},
                    std::optional<double> bandwidth = {}) {
    MemoryTrace trace(2);
    program(trace, 0, {send(1, bytes), recv(1, bytes)});
    program(trace, 1, {recv(0, bytes), send(0, bytes)});
    return milliseconds(
               trace, {.platform = name, .profile = "openmpi", .latency = latency, .bandwidth = bandwidth}) /
           2e3;
  };
  EXPECT_NEAR(one_way("infiniband-edr", 0) / 1.05e-6, 1, 0.04);
  EXPECT_NEAR(one_way("infiniband-edr", 4096) / 3.22e-6, 1, 0.04);
  for (const char* name : {"ethernet-1g", "ethernet-10g", "ethernet-25g", "ethernet-100g", "omnipath-100g",
                           "infiniband-ndr", "slingshot-10", "slingshot-11"}) {
    EXPECT_NEAR(one_way(name, 0, 50e-6) / 50e-6, 1, 0.04) << name;
    EXPECT_LT(one_way(name, 0, 0), 2e-6) << name;
    EXPECT_NEAR(one_way(name, 1000 * megabyte, {}, 2e9), 0.5, 0.02) << name;
  }
}

std::vector<Action> holding(Epoch lock, Rank target, double seconds) {
  return {epoch(lock, target), compute(seconds), epoch(Epoch::unlock, target)};
}

TEST(Locks, AnExclusiveLockWaitsForItsHolder) {
  using enum Epoch;
  for (auto [first, first_target, second, time] : {std::tuple(lock_exclusive, 2, lock_exclusive, 5),
                                                   {lock_shared, 2, lock_exclusive, 5},
                                                   {lock_shared, any_source, lock_exclusive, 5},
                                                   {lock_exclusive, 2, lock_shared, 5},
                                                   {lock_shared, 2, lock_shared, 3},
                                                   {lock_exclusive, 0, lock_exclusive, 3}}) {
    MemoryTrace trace(3);
    program(trace, 0, holding(first, first_target, 3e-3));
    trace.add(1, compute(1e-3));
    program(trace, 1, holding(second, 2, 2e-3));
    Prediction prediction = predict(trace, cluster({}));
    EXPECT_NEAR(prediction.simulated_time * 1e3, time, 0.01);
    EXPECT_NEAR(prediction.mean.waiting * 3e3, time - 3, 0.01);
  }
}

TEST(Locks, AProgramThatRanIsNoDeadlock) {
  MemoryTrace trace(2);
  for (Rank rank : {0, 1})
    program(trace, rank,
            {epoch(Epoch::lock_exclusive, 0), collective(Collective::barrier, 0), epoch(Epoch::unlock, 0)});
  Warnings warnings;
  replay(trace, make_scenario(cluster({}), trace, warnings), warnings);
  EXPECT_EQ(warnings.lines().size(), 1);
}

}  // namespace
}  // namespace ti::node_tests
