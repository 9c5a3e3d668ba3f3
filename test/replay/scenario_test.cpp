// Collective algorithms, options and placement.
#include "replay/scenario.h"

#include <gmock/gmock.h>

#include <deque>
#include <fstream>
#include <numeric>
#include <set>

#include "replay/collectives/catalogue.h"
#include "replay/collectives/profile.h"
#include "support/error.h"

namespace ti {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Runs schedules with no buffering at all, and follows whose data has reached whom.
class Rehearsal {
 public:
  explicit Rehearsal(const std::vector<Schedule>& schedules) : ranks_(schedules.size()) {
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
      ranks_[rank].steps.assign(schedules[rank].steps().begin(), schedules[rank].steps().end());
      ranks_[rank].steps.push_back({Step::Op::wait_all});
      ranks_[rank].heard = {static_cast<Rank>(rank)};
    }
    for (bool moved = true; std::exchange(moved, false);)
      for (size_t rank = 0; rank < ranks_.size(); ++rank)
        while (step(static_cast<Rank>(rank))) moved = true;
  }

  bool ended() const {
    return std::ranges::all_of(ranks_, [](const State& rank) { return rank.steps.empty(); });
  }
  const std::set<Rank>& heard(Rank rank) const { return ranks_[rank].heard; }
  int64_t received(Rank rank) const { return ranks_[rank].received; }

 private:
  struct Request {
    bool done = false;
    int64_t bytes = 0;
    std::set<Rank> heard;
  };
  struct State {
    std::deque<Step> steps;
    std::deque<Request*> pending;
    Request* awaited = nullptr;
    std::set<Rank> heard;
    int64_t received = 0;
  };

  Request* post(Rank rank, const Step& step, bool sends) {
    Request* request = &requests_.emplace_back();
    if (sends) *request = {false, step.bytes, ranks_[rank].heard};
    std::pair pair = sends ? std::pair(rank, step.peer) : std::pair(step.peer, rank);
    (sends ? sends_ : receives_)[pair].push_back(request);
    if (sends_[pair].empty() || receives_[pair].empty()) return request;
    sends_[pair][0]->done = true;
    *receives_[pair][0] = *sends_[pair][0];
    ranks_.at(pair.second).received += sends_[pair][0]->bytes;
    sends_[pair].pop_front();
    receives_[pair].pop_front();
    return request;
  }

  bool step(Rank rank) {
    using enum Step::Op;
    State& state = ranks_[rank];
    if (state.awaited != nullptr && !state.awaited->done) return false;
    if (state.awaited != nullptr) state.heard.merge(std::exchange(state.awaited, nullptr)->heard);
    if (state.steps.empty()) return false;
    Step next = state.steps.front();
    if (next.op == send || next.op == recv) state.awaited = post(rank, next, next.op == send);
    if (next.op == isend || next.op == irecv) state.pending.push_back(post(rank, next, next.op == isend));
    if ((next.op == wait_all || next.op == wait_oldest) && !state.pending.empty()) {
      state.awaited = state.pending.front();
      state.pending.pop_front();
      if (next.op == wait_all) return true;
    }
    state.steps.pop_front();
    return true;
  }

  std::vector<State> ranks_;
  std::deque<Request> requests_;
  std::map<std::pair<Rank, Rank>, std::deque<Request*>> sends_;
  std::map<std::pair<Rank, Rank>, std::deque<Request*>> receives_;
};

// Every rank gives `count` bytes to each peer.
Schedule plan(const Collectives& library, Action action, const Communicator& comm, Rank rank, int64_t count) {
  Lists lists;
  bool shares = action.collective == Collective::reduce_scatter;
  lists.send_counts.assign((shares ? comm.local_group(rank) : comm.peer_group(rank)).size, count);
  lists.recv_counts = lists.send_counts;
  action.comm = &comm;
  action.lists = &lists;
  action.send.count = action.recv.count = count;
  Schedule schedule;
  library.plan({action, rank, comm.size()}, schedule);
  return schedule;
}

void expect_delivery(const Collectives& library, Collective kind, uint16_t flags, Rank size, int64_t count) {
  using enum Collective;
  SCOPED_TRACE(testing::Message() << "collective " << int(kind) << ", " << size << " ranks, " << count
                                  << " bytes");
  bool spreads = kind == bcast || kind == scatter || kind == scatterv;
  bool collects = kind == reduce || kind == gather || kind == gatherv;
  Rank root = spreads || collects ? size / 3 : 0;
  Communicator world(size);
  std::vector<Schedule> schedules;
  for (Rank rank = 0; rank < size; ++rank)
    schedules.push_back(
        plan(library, {.collective = kind, .flags = flags, .root = root}, world, rank, count));
  Rehearsal run(schedules);
  ASSERT_TRUE(run.ended());
  for (Rank rank = 0; rank < size; ++rank) {
    const std::set<Rank>& heard = run.heard(rank);
    if (spreads) {
      EXPECT_TRUE(heard.contains(root) && (rank == root || run.received(rank) >= count - count / size));
    } else if (kind == scan || kind == exscan) {
      EXPECT_EQ(std::distance(heard.begin(), heard.find(rank)), rank);
    } else if (!collects || rank == root) {
      EXPECT_EQ(heard.size(), size);
    }
    if (kind == allgather || kind == alltoall || (kind == gather && rank == root))
      EXPECT_GE(run.received(rank), (size - 1) * count);
  }
}

TEST(Collectives, EveryAlgorithmDeliversWithoutBuffering) {
  for (const collectives::CatalogueEntry& entry : collectives::catalogue()) {
    SCOPED_TRACE(entry.name);
    collectives::Library library(openmpi_profile.choose, {std::string(entry.name)});
    for (Rank size : {1, 2, 3, 4, 6, 7, 8, 11})
      for (int64_t count : {1, 20001}) expect_delivery(library, entry.collective, 0, size, count);
  }
}

TEST(Collectives, EveryProfileDelivers) {
  for (const std::string& name : profile_names()) {
    SCOPED_TRACE(name);
    collectives::Library library(find_profile(name).choose, {});
    for (int number = 0; number <= int(Collective::duplicate); ++number) {
      auto kind = static_cast<Collective>(number);
      if (kind == Collective::neighbor) continue;
      for (Rank size : {2, 5, 8})
        for (int64_t count : {9, 600000}) {
          expect_delivery(library, kind, 0, size, count);
          // SimGrid's nonblocking barrier lets rank 0 answer before all have arrived.
          if (name != "simgrid" || (kind != Collective::barrier && kind != Collective::duplicate))
            expect_delivery(library, kind, flag::nonblocking, size, count);
        }
    }
  }
}

using Hosts = std::vector<HostId>;

TEST(Collectives, TwoLevelsDeliverOnAnyPlacement) {
  for (const Profile* profile : {&openmpi5_profile, &mpich_profile}) {
    for (const Hosts& hosts : {Hosts{0, 0, 1, 1}, Hosts{4, 2, 3, 4, 2, 3}, Hosts{0, 0, 0, 1, 2, 2, 2, 2},
                               Hosts{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5}}) {
      collectives::Library library(profile->choose, {}, std::make_shared<Hosts>(hosts));
      for (int kind = 0; kind < int(Collective::neighbor); ++kind)
        for (uint16_t flags : {uint16_t{0}, flag::nonblocking})
          for (int64_t count : {9, 20000, 270000})
            expect_delivery(library, static_cast<Collective>(kind), flags, static_cast<Rank>(hosts.size()),
                            count);
    }
  }
}

TEST(Collectives, TwoLevelsTakeTheDataOverTheNetworkOnce) {
  constexpr int64_t bytes = 400'000;
  auto hosts = std::make_shared<Hosts>(place_in_blocks(16, 2, 8));
  auto crossings = [&](const Profile& profile, Collective kind, Rank root = 0) {
    collectives::Library library(profile.choose, {}, hosts);
    int64_t total = 0;
    for (Rank rank = 0; rank < 16; ++rank) {
      Schedule schedule = plan(library, {.collective = kind, .root = root}, Communicator(16), rank, bytes);
      for (const Step& step : schedule.steps())
        if ((step.op == Step::Op::send || step.op == Step::Op::isend) && step.peer / 8 != rank / 8)
          total += step.bytes;
    }
    return static_cast<double>(total) / bytes;
  };
  EXPECT_EQ(crossings(openmpi_profile, Collective::bcast), 8);
  for (const Profile* profile : {&openmpi5_profile, &mpich_profile}) {
    EXPECT_EQ(crossings(*profile, Collective::bcast), 1);
    EXPECT_EQ(crossings(*profile, Collective::reduce), profile == &mpich_profile ? 1.5 : 1);
    EXPECT_EQ(crossings(*profile, Collective::allreduce), 2);
  }
  // As counted on the wire, MPICH's result goes by way of rank 0.
  EXPECT_EQ(crossings(mpich_profile, Collective::reduce, 14), 2.5);
}

TEST(Collectives, MpichHalvesABlockingAllreduceFromNineBytes) {
  collectives::Library library(mpich_profile.choose, {});
  auto first_send = [&](uint16_t flags, int64_t bytes) {
    Schedule schedule =
        plan(library, {.collective = Collective::allreduce, .flags = flags}, Communicator(2), 0, bytes);
    return std::ranges::find(schedule.steps(), Step::Op::isend, &Step::op)->bytes;
  };
  EXPECT_EQ(first_send(0, 8), 8);
  EXPECT_EQ(first_send(0, 10), 5);
  EXPECT_EQ(first_send(flag::nonblocking, 2048), 2048);
  EXPECT_EQ(first_send(flag::nonblocking, 2050), 1025);
}

TEST(Collectives, DataCrossesAnInterCommunicator) {
  Communicator comm(1, {0, 1, 2, 3, 4, 5, 6, 7}, 3);
  for (const std::string& name : profile_names()) {
    collectives::Library library(find_profile(name).choose, {});
    for (int number = 0; number <= int(Collective::duplicate); ++number) {
      using enum Collective;
      auto kind = static_cast<Collective>(number);
      if (kind == neighbor || kind == scan || kind == exscan) continue;
      bool spreads = kind == bcast || kind == scatter || kind == scatterv;
      bool collects = kind == reduce || kind == gather || kind == gatherv;
      std::vector<Schedule> schedules;
      for (Rank rank = 0; rank < 8; ++rank) {
        Rank root = !spreads && !collects ? 0 : rank == 1 ? inter_root : rank < 3 ? proc_null : 1;
        bool shares = kind == reduce_scatter || kind == reduce_scatter_block;
        schedules.push_back(
            plan(library, {.collective = kind, .root = root}, comm, rank, shares && rank < 3 ? 50 : 30));
      }
      Rehearsal run(schedules);
      ASSERT_TRUE(run.ended()) << name << number;
      if (!collects) EXPECT_TRUE(run.heard(7).contains(1)) << name << number;
      if (!spreads) EXPECT_TRUE(run.heard(1).contains(7)) << name << number;
    }
  }
}

TEST(Collectives, ARankOfAMillionPlansFewSteps) {
  using enum Collective;
  constexpr Rank size = (1 << 20) + 1;
  for (const std::string& name : profile_names()) {
    collectives::Library library(find_profile(name).choose, {});
    for (Collective kind : {barrier, bcast, reduce, allreduce, gather, scatter, duplicate}) {
      Schedule schedule;
      Side side{.count = 8};
      library.plan({{.collective = kind, .send = side, .recv = side}, 4096, size}, schedule);
      EXPECT_LT(schedule.steps().size(), 100) << name << int(kind);
    }
  }
}

Scenario make(const ScenarioOptions& options, Rank ranks = 4, const std::string& library = "") {
  Warnings warnings;
  return make_scenario(options, {.ranks = ranks, .library = library}, warnings);
}

std::string error_of(const ScenarioOptions& options) {
  try {
    make(options);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string write_platform(const std::string& config, const std::string& properties = "") {
  std::string path = testing::TempDir() + "ticc-scenario-" + std::to_string(getpid()) + ".xml";
  std::ofstream(path)
      << "<platform version='4.1'><config>" << config << "</config>"
      << "<cluster id='c' prefix='n' suffix='' radical='0-11' speed='1Gf' bw='1GBps' lat='5us'>" << properties
      << "</cluster></platform>";
  return path;
}

TEST(Scenario, ARecordingGetsItsLibrarysProfile) {
  EXPECT_EQ(make({}).profile, "simgrid");
  EXPECT_EQ(make({}, 4, "mpich").profile, "mpich");
  EXPECT_EQ(make({.profile = "openmpi"}, 4, "mpich").profile, "openmpi");
  Warnings warnings;
  for (auto [major, profile] : {std::pair(0, "openmpi"), {4, "openmpi"}, {5, "openmpi5"}})
    EXPECT_EQ(
        make_scenario({}, {.ranks = 2, .library = "openmpi", .library_version = {major}}, warnings).profile,
        profile);
}

TEST(Scenario, TheCommandLineWinsOverThePlatformAndThePlatformOverTheProfile) {
  std::string path =
      write_platform("<prop id='smpi/async_small_thres' value='100'/><prop id='smpi/test' value='2'/>",
                     "<prop id='ti/host/async-small-thresh' value='7'/>");
  Settings settings = make({.platform = path, .cfg = {"smpi/test:3ms"}, .profile = "openmpi"}).settings;
  EXPECT_EQ(settings.test_seconds, 3e-3);
  EXPECT_EQ(settings.network.eager_below, 100);
  EXPECT_EQ(settings.within_host->eager_below, 7);
  EXPECT_EQ(settings.cross_traffic, 0);
  EXPECT_EQ(make({.platform = path, .cfg = {"smpi/async-small-thresh:9"}, .profile = "mpich"})
                .settings.within_host->eager_below,
            9);
  EXPECT_FALSE(make({.platform = path}).settings.within_host);
  std::remove(path.c_str());
}

TEST(Scenario, ASelectorChoosesItsLibrarysProfileUnlessTheUserDid) {
  std::string path = write_platform("<prop id='smpi/coll_selector' value='ompi'/>");
  Warnings warnings;
  EXPECT_EQ(make_scenario({.platform = path}, {.ranks = 4, .library = "mpich"}, warnings).profile, "openmpi");
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("chooses the profile openmpi")));
  EXPECT_EQ(make({.platform = path, .cfg = {"smpi/coll-selector:mpich"}}).profile, "mpich");
  EXPECT_EQ(make({.platform = path, .cfg = {"smpi/coll-selector:default"}}).profile, "simgrid");
  EXPECT_EQ(make({.platform = path, .profile = "simgrid"}).profile, "simgrid");
  EXPECT_THAT(error_of({.cfg = {"smpi/coll-selector:mvapich2"}}), HasSubstr("--profile mpich"));
  EXPECT_EQ(make({.cfg = {"smpi/coll-selector:mvapich2"}, .profile = "mpich"}).profile, "mpich");
  std::remove(path.c_str());
}

TEST(Scenario, KeysAreAcceptedRefusedOrCorrected) {
  EXPECT_EQ(error_of({.cfg = {"tracing/smpi:yes contexts/factory:raw,smpi/wtime:0",
                              "plugin:host_energy,link_energy"}}),
            "no error");
  EXPECT_THAT(error_of({.cfg = {"network/model:IB"}}), HasSubstr("'IB' would change the result"));
  EXPECT_THAT(error_of({.cfg = {"smpi/bcast:arrival_scatter"}}), HasSubstr("not modelled"));
  EXPECT_THAT(error_of({.cfg = {"smpi/bw-facter:0:1"}}), HasSubstr("did you mean 'smpi/bw-factor'?"));
  EXPECT_THAT(error_of({.cfg = {"smpi/bw-factor:0:0,5"}}), HasSubstr("decimal comma"));
  EXPECT_THAT(error_of({.cfg = {"smpi/bw-factor:0:0"}}), HasSubstr("above zero"));
  EXPECT_THAT(error_of({.algorithms = {"allreduce:rings"}}), HasSubstr("allreduce:ring,"));
}

TEST(Scenario, RanksGoToHostsByNameOrInBlocks) {
  std::string path = write_platform("");
  EXPECT_THAT(*make({.platform = path}, 5).host_of_rank, ElementsAre(0, 1, 10, 11, 2));
  EXPECT_THAT(*make({.platform = path, .ranks_per_node = 2}, 5).host_of_rank, ElementsAre(0, 0, 1, 1, 2));
  Warnings warnings;
  make_scenario({.platform = path}, {.ranks = 13}, warnings);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("'n0' has 2 ranks for 1 core")));
  std::remove(path.c_str());
}

TEST(Scenario, APlacementDealsOutTheSlotsOfBlocks) {
  EXPECT_THAT(*make({.ranks_per_node = 3, .placement = Placement::round_robin}, 7).host_of_rank,
              ElementsAre(0, 1, 2, 0, 1, 0, 1));
  Hosts blocks = *make({.ranks_per_node = 4}, 32).host_of_rank;
  Hosts scattered = *make({.ranks_per_node = 4, .placement = Placement::scattered}, 32).host_of_rank;
  EXPECT_NE(scattered, blocks);
  EXPECT_THAT(scattered, testing::UnorderedElementsAreArray(blocks));
}

TEST(Scenario, LinksAreNamedByWhatTheyJoin) {
  auto route = [](Topology topology, HostId to) {
    Scenario scenario = make({.topology = topology}, 512);
    std::vector<LinkId> links;
    scenario.platform->route(0, to, links);
    std::string names;
    for (LinkId link : links) names += " " + scenario.platform->link_name(link);
    return names;
  };
  EXPECT_EQ(route(Topology::fat_tree, 1), " node-0_link_UP node-1_link_DOWN");
  EXPECT_EQ(route(Topology::fat_tree, 40),
            " node-0_link_UP switch-0_to_spine_UP switch-2_to_spine_DOWN node-40_link_DOWN");
  EXPECT_THAT(route(Topology::dragonfly, 300),
              HasSubstr("group-0_to_other_groups_UP group-2_to_other_groups_DOWN"));
  EXPECT_EQ(route(Topology::torus, 9),
            " node-0_link_UP node-0_to_node-1_UP node-1_to_node-9_UP node-9_link_DOWN");
}

}  // namespace
}  // namespace ti
