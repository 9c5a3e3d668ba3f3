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

}  // namespace
}  // namespace ti
