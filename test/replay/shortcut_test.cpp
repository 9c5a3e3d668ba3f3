// The flow model's shortcut for dense traffic, against --exact.
#include <gtest/gtest.h>

#include <numeric>

#include "test/replay/programs.h"

namespace ti {
namespace {

using namespace programs;

// An MPI_Alltoallv with uneven counts and late ranks, while two more ranks play ping-pong.
void add_transpose(MemoryTrace& trace, const Communicator& group, std::mt19937& random) {
  Rank ranks = group.size();
  int64_t most = int64_t{2'000} << random() % 8;
  std::vector<Lists> lists(ranks);
  for (Rank from = 0; from < ranks; ++from) {
    for (Rank to = 0; to < ranks; ++to) {
      lists[from].send_counts.push_back(static_cast<int64_t>(random() % most));
      lists[to].recv_counts.push_back(lists[from].send_counts.back());
    }
  }
  for (Rank rank = 0; rank < ranks; ++rank)
    program(trace, rank,
            {compute(static_cast<double>(random() % 3) * 1e-6),
             {.kind = Kind::collective,
              .collective = Collective::alltoallv,
              .comm = &group,
              .lists = trace.keep(lists[rank])}});
  for (int trip = 0; trip < 3; ++trip) {
    program(trace, ranks, {send(ranks + 1, most), recv(ranks + 1, most)});
    program(trace, ranks + 1, {recv(ranks, most), send(ranks, most)});
  }
}

TEST(DenseTraffic, StaysWithinAPercentOfExact) {
  constexpr Rank ranks = 30;
  std::vector<Rank> members(ranks);
  std::iota(members.begin(), members.end(), 0);
  Communicator group(5, members, ranks);
  int shortcuts = 0;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    MemoryTrace trace(ranks + 2);
    add_transpose(trace, group, random);
    ScenarioOptions options{.profile = seed < 7 ? "openmpi" : "simgrid",
                            .algorithms = {"alltoallv:linear"},
                            .ranks_per_node = 1 + seed % 3};
    Prediction quick = predict(trace, options);
    options.exact = true;
    Prediction exact = predict(trace, options);
    double share = options.profile == "simgrid" ? 0 : 0.01;
    EXPECT_NEAR(quick.simulated_time, exact.simulated_time, share * exact.simulated_time) << "seed " << seed;
    EXPECT_NEAR(quick.mean.transfer, exact.mean.transfer, share * exact.mean.transfer) << "seed " << seed;
    shortcuts += quick.mean.transfer != exact.mean.transfer ? 1 : 0;
  }
  EXPECT_GE(shortcuts, 5);
}

// Over 2,048 flows at once, on nodes with many ranks.
TEST(Convoys, StayWithinAPercentOfExact) {
  constexpr Rank ranks = 96;
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::mt19937 random(seed);
    MemoryTrace trace(ranks);
    for (int32_t tag = 0; tag < 2; ++tag) {
      for (Rank rank = 0; rank < ranks; ++rank)
        trace.add(rank, compute(static_cast<double>(random() % 4) * 1e-6));
      for (int message = 0; message < 2600; ++message) {
        auto from = static_cast<Rank>(random() % ranks);
        auto to = static_cast<Rank>(random() % ranks);
        int64_t bytes = int64_t{1000} << (seed + random() % 3);
        trace.add(from, immediate(send(to, bytes, tag), no_request));
        trace.add(to, immediate(recv(from, 1 << 20, tag), no_request));
      }
      for (Rank rank = 0; rank < ranks; ++rank) trace.add(rank, {.kind = Kind::wait_all});
    }
    ScenarioOptions options{.profile = "openmpi", .ranks_per_node = 8 << seed % 2};
    if (seed >= 2) options.topology = Topology::torus;
    Prediction quick = predict(trace, options);
    options.exact = true;
    Prediction exact = predict(trace, options);
    EXPECT_NEAR(quick.simulated_time, exact.simulated_time, 0.01 * exact.simulated_time) << "seed " << seed;
    EXPECT_NEAR(quick.mean.transfer, exact.mean.transfer, 0.01 * exact.simulated_time) << "seed " << seed;
  }
}

// If ranks ran ahead of their eager messages, those of later batches would crowd out the ones that others
// wait for.
TEST(DenseTraffic, BatchesKeepTheLinksFull) {
  constexpr Rank ranks = 384;
  std::mt19937 random(1);
  std::vector<Lists> lists(ranks);
  for (Rank from = 0; from < ranks; ++from) {
    for (Rank to = 0; to < ranks; ++to) {
      lists[from].send_counts.push_back(4096 + static_cast<int64_t>(random() % 8192));
      lists[to].recv_counts.push_back(lists[from].send_counts.back());
    }
  }
  MemoryTrace trace(ranks);
  for (Rank rank = 0; rank < ranks; ++rank)
    trace.add(
        rank,
        {.kind = Kind::collective, .collective = Collective::alltoallv, .lists = trace.keep(lists[rank])});
  double on_a_link = 64 * (ranks - 64) * 8192 / 12.5e9;
  EXPECT_NEAR(predict(trace, {.profile = "mpich", .ranks_per_node = 64}).simulated_time / on_a_link, 1, 0.1);
}

}  // namespace
}  // namespace ti
