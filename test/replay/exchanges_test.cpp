// Collectives whose messages are merged, against --exact.
#include <gtest/gtest.h>

#include <numeric>

#include "support/error.h"
#include "test/replay/programs.h"

namespace ti {
namespace {

using namespace programs;

enum class Sizes : uint8_t { equal, near, wide, sparse, one_hot_receiver, count };

std::vector<Lists> random_counts(Rank ranks, Sizes sizes, int64_t usual, std::mt19937& random) {
  std::vector<Lists> lists(ranks);
  for (Rank from = 0; from < ranks; ++from) {
    for (Rank to = 0; to < ranks; ++to) {
      auto any = static_cast<int64_t>(random() % usual);
      int64_t count = sizes == Sizes::near     ? usual + any / 2
                      : sizes == Sizes::wide   ? 2 * any
                      : sizes == Sizes::sparse ? (random() % 10 == 0 ? 10 * usual : 0)
                                               : usual * (to == 5 ? 20 : 1);
      lists[from].send_counts.push_back(count);
      lists[to].recv_counts.push_back(count);
    }
  }
  return lists;
}

// Ranks come late. Beside the collective go a long message between two members, and one between two others.
void add_random_exchange(MemoryTrace& trace, const Communicator& group, std::mt19937& random) {
  Rank ranks = group.size();
  int64_t usual = int64_t{16} << random() % 14;
  auto sizes = static_cast<Sizes>(random() % static_cast<int>(Sizes::count));
  std::vector<Lists> lists = random_counts(ranks, sizes, usual, random);
  double skew = 1e-7 * static_cast<double>(1 << random() % 14);
  bool has_other_traffic = random() % 2 == 0;
  int64_t long_message = usual * 400;
  if (has_other_traffic) {
    trace.add(group.member(1), immediate(send(group.member(40), long_message), 0));
    trace.add(group.member(40), immediate(recv(group.member(1), long_message), 0));
    trace.add(0, send(ranks + 1, long_message));
    trace.add(ranks + 1, recv(0, long_message));
  }
  for (Rank rank = 0; rank < ranks; ++rank) {
    Action call = collective(sizes == Sizes::equal ? Collective::alltoall : Collective::alltoallv, usual);
    call.comm = &group;
    if (sizes != Sizes::equal) call.lists = trace.keep(lists[rank]);
    program(trace, group.member(rank),
            {compute(skew * static_cast<double>(random() % 100) / 100), call, {.kind = Kind::wait_all}});
  }
}

ScenarioOptions random_cluster(std::mt19937& random) {
  ScenarioOptions options{.profile = random() % 2 == 0 ? "openmpi" : "mpich",
                          .algorithms = {"alltoall:linear", "alltoallv:linear"},
                          .ranks_per_node = std::array{1, 6, 16, 24, 100}[random() % 5]};
  if (random() % 2 == 0) options.cfg = {"smpi/ois:0:2e-7:0", "smpi/or:0:3e-7:1e-11"};
  if (random() % 2 == 0) options.platform = "infiniband-hdr";
  return options;
}

Prediction expect_merged_near_exact(const Trace& trace, ScenarioOptions options) {
  Prediction quick = predict(trace, options);
  options.exact = true;
  Prediction exact = predict(trace, options);
  double bound = 0.02 * exact.simulated_time;
  EXPECT_NEAR(quick.simulated_time, exact.simulated_time, bound);
  EXPECT_NEAR(quick.mean.transfer + quick.mean.waiting, exact.mean.transfer + exact.mean.waiting, bound);
  EXPECT_EQ(quick.messages, exact.messages);
  return quick;
}

TEST(MergedExchanges, StayWithinTwoPercent) {
  constexpr Rank ranks = 66;
  std::vector<Rank> members(ranks);
  std::iota(members.begin(), members.end(), 1);
  Communicator group(5, members, ranks);
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    MemoryTrace trace(ranks + 2);
    add_random_exchange(trace, group, random);
    EXPECT_LE(expect_merged_near_exact(trace, random_cluster(random)).simulated_messages, 2);
  }
}

TEST(MergedExchanges, OverlapOnlyAsFarAsProgressLetsThem) {
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    MemoryTrace trace(64);
    int64_t bytes = int64_t{256} << seed;
    double wire = 1e-7 * static_cast<double>(bytes);
    for (Rank rank = 0; rank < 64; ++rank) {
      auto some = [&] { return compute(wire * static_cast<double>(10 + random() % 50) / 100); };
      program(trace, rank,
              {compute(1e-7 * static_cast<double>(random() % 50)),
               immediate(collective(Collective::alltoall, bytes), 0), some()});
      if (seed % 2 == 1) trace.add(rank, {.kind = Kind::poll, .polls = seed % 4});
      program(trace, rank, {some(), wait(0)});
    }
    EXPECT_EQ(expect_merged_near_exact(trace, random_cluster(random)).simulated_messages, 0);
  }
}

TEST(MergedExchanges, AreNotMergedUnderAMessageThatWouldQueueBehindThem) {
  MemoryTrace trace(64);
  for (Rank rank = 0; rank < 64; ++rank)
    program(trace, rank,
            {immediate(collective(Collective::alltoall, 8192), 0), compute(1e-4), send((rank + 9) % 64, 8),
             recv((rank + 55) % 64, 8), compute(1e-2), wait(0)});
  Prediction quick = expect_merged_near_exact(trace, {.profile = "openmpi", .ranks_per_node = 8});
  EXPECT_EQ(quick.simulated_messages, quick.messages);
}

// The same transpose five times, of which the third and fourth differ in one way each.
TEST(MergedExchanges, FollowAPrecedentOnlyInLikeSurroundings) {
  constexpr int64_t bytes = 32768;
  enum Difference : uint8_t { none, late_rank, other_size, other_traffic, differences };
  for (uint8_t difference = none; difference < differences; ++difference) {
    SCOPED_TRACE(int{difference});
    std::mt19937 random(1);
    MemoryTrace trace(64);
    for (int step = 0; step < 5; ++step) {
      uint8_t now = step == 2 || step == 3 ? difference : uint8_t{none};
      if (now == late_rank) trace.add(step, compute(1e-3));
      if (now == other_traffic) {
        trace.add(0, immediate(send(63, 1000 * bytes), 0));
        trace.add(63, immediate(recv(0, 1000 * bytes), 0));
      }
      for (Rank rank = 0; rank < 64; ++rank)
        program(trace, rank,
                {compute(1e-8 * static_cast<double>(random() % 100)),
                 collective(Collective::alltoall, now == other_size ? 2 * bytes : bytes),
                 {.kind = Kind::wait_all}});
    }
    expect_merged_near_exact(trace,
                             {.profile = "openmpi", .algorithms = {"alltoall:linear"}, .ranks_per_node = 8});
  }
}

TEST(MergedExchanges, TakeAsLongAsTheirPrecedent) {
  MemoryTrace trace(64);
  for (Rank rank = 0; rank < 64; ++rank)
    for (int32_t step = 0; step < 3; ++step)
      program(trace, rank,
              {collective(Collective::barrier, 0),
               {.kind = Kind::phase, .level = step},
               compute(rank == 7 ? step * 1e-6 : 0),
               collective(Collective::alltoall, 1 << 17),
               {.kind = Kind::phase, .level = 9}});
  Prediction prediction = predict(trace, {.profile = "openmpi", .ranks_per_node = 1});
  EXPECT_NEAR(prediction.phases.at(2), prediction.phases.at(1), 1e-12);
}

TEST(MergedExchanges, WaitForALateRank) {
  constexpr double late = 0.05;
  MemoryTrace trace(64);
  trace.add(9, compute(late));
  for (Rank rank = 0; rank < 64; ++rank) trace.add(rank, collective(Collective::alltoall, 100'000));
  Prediction prediction = predict(trace, {.profile = "openmpi", .ranks_per_node = 8});
  EXPECT_EQ(prediction.simulated_messages, 0);
  EXPECT_NEAR(prediction.mean.waiting, late * 63 / 64, late / 100);
}

TEST(MergedExchanges, NameTheRankThatNeverCame) {
  MemoryTrace trace(64);
  for (Rank rank = 1; rank < 64; ++rank) trace.add(rank, collective(Collective::alltoall, 4096));
  EXPECT_THROW(predict(trace, {.profile = "openmpi", .ranks_per_node = 8}), ProgramFault);
}

}  // namespace
}  // namespace ti
