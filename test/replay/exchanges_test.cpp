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
    ScenarioOptions options = random_cluster(random);
    Prediction quick = predict(trace, options);
    options.exact = true;
    Prediction exact = predict(trace, options);
    double bound = 0.02 * exact.simulated_time;
    EXPECT_NEAR(quick.simulated_time, exact.simulated_time, bound);
    EXPECT_NEAR(quick.mean.transfer + quick.mean.waiting, exact.mean.transfer + exact.mean.waiting, bound);
    EXPECT_EQ(quick.messages, exact.messages);
    EXPECT_LE(quick.simulated_messages, 2);
  }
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
