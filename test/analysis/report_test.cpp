#include "analysis/report/report.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "analysis/report/comparison.h"
#include "analysis/report/steps.h"
#include "test/replay/programs.h"

namespace ti::report {
namespace {

using namespace programs;

Action at(uint32_t line, Action action) {
  static Definitions definitions;
  action.site = definitions.intern(Site{"", "src/app.c", line, "main"});
  return action;
}

// A trace on a platform, and its report.
struct Study {
  Study(const Trace& trace, const ScenarioOptions& options, const ReportOptions& asked = {.studies = false})
      : scenario(make_scenario(options, trace.info(), warnings)),
        report(make_report(trace, scenario, asked, warnings)) {}

  Warnings warnings;
  Scenario scenario;
  Report report;
  const Explanation& run = report.run;
  double time = run.prediction.simulated_time;
};

// Each rank passes a message to the next, some of them with a probe first; then all put and get in an epoch.
void add_blocking_round(MemoryTrace& trace, std::mt19937& random, int32_t tag) {
  Rank ranks = trace.info().ranks;
  for (Rank rank = 0; rank < ranks; ++rank) {
    if (rank > 0 && random() % 4 == 0) trace.add(rank, {.kind = Kind::probe, .recv = {rank - 1, tag}});
    if (rank > 0) trace.add(rank, at(1, recv(rank - 1, 1 << 20, tag)));
    trace.add(rank, compute(static_cast<double>(random() % 1000) * 1e-8));
    if (rank + 1 < ranks) trace.add(rank, at(2, send(rank + 1, int64_t{1} << random() % 19, tag)));
    auto target = static_cast<Rank>(random() % ranks);
    program(trace, rank,
            {epoch(Epoch::fence),
             {.kind = Kind::rma, .rma = Rma::put, .send = {target, 0, 5000}},
             {.kind = Kind::rma, .rma = Rma::get, .send = {target}, .recv = {.count = 70000}},
             {.kind = Kind::sleep, .amount = static_cast<double>(random() % 3) * 1e-6},
             epoch(Epoch::fence)});
  }
}

// Runs `check` for seeded random traces, in both models, with and without overheads, streams and shared
// cores.
template <class Check>
void for_random_runs(Check check) {
  const ScenarioOptions variants[] = {
      {.profile = "openmpi"},
      {.cfg = {"ti/send-buffer:50kB", "ti/ois:0:1e-6:0", "ti/burst:2kB", "ti/one-queue:yes"},
       .profile = "openmpi"},
      {.cfg = {"smpi/or:0:1e-6:1e-10", "smpi/os:0:2e-6:0", "smpi/init:1e-3"}},
      {.model = Model::loggp, .loggp = {5e-6, 1e-6, 2e-6, 1e-9}},
      {.model = Model::loggp, .ranks_per_node = 3}};
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    MemoryTrace trace(2 + random() % 9);
    for (int32_t round = 0; round < 8; ++round)
      (random() % 3 == 0 ? add_blocking_round : add_random_round)(trace, random, round);
    trace.add(0, compute(static_cast<double>(seed % 2) * 1e-4));
    SCOPED_TRACE(seed);
    check(trace, Study(trace, variants[seed % std::size(variants)], {.studies = false, .timeline = Focus()}));
  }
}

TEST(ReportProperty, EachRanksComputeTransferAndWaitingAddUpToItsTime) {
  for_random_runs([](const Trace&, const Study& study) {
    TimeSplit sum;
    for (const RankTime& rank : study.run.ranks) {
      EXPECT_NEAR(total_of(rank.split), rank.end - rank.begin, 1e-12);
      sum = {sum.compute + rank.split.compute, sum.transfer + rank.split.transfer,
             sum.waiting + rank.split.waiting};
    }
    // The engine keeps its own accounts.
    auto ranks = static_cast<double>(study.run.ranks.size());
    EXPECT_NEAR(sum.compute / ranks, study.run.prediction.mean.compute, 1e-12);
    EXPECT_NEAR(sum.transfer / ranks, study.run.prediction.mean.transfer, 1e-12);
    EXPECT_NEAR(sum.waiting / ranks, study.run.prediction.mean.waiting, 1e-12);

    double of_lines = 0;
    for (const LineTotals& line : study.run.lines) of_lines += total_of(line.time);
    EXPECT_NEAR(of_lines, total_of(sum), 1e-12);
    double of_waits = 0;
    for (const Wait& wait : study.run.waits) of_waits += wait.kind == WaitKind::contention ? 0 : wait.seconds;
    EXPECT_NEAR(of_waits, sum.waiting, 1e-12);
  });
}

TEST(ReportProperty, CriticalPathIsAsLongAsThePrediction) {
  for_random_runs([](const Trace&, const Study& study) {
    EXPECT_NEAR(study.run.path.costs.total(), study.time, 1e-12);
    double of_lines = 0;
    for (const CriticalPath::Line& line : study.run.path.lines) of_lines += line.costs.total();
    EXPECT_NEAR(of_lines, study.time, 1e-12);
  });
}

// Without contention a path keeps its steps on any machine, and no run is shorter than one of its paths.
TEST(ReportProperty, CriticalPathsPartsBoundTheTimeOnOtherMachines) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    MemoryTrace trace(2 + random() % 9);
    for (int32_t round = 0; round < 5; ++round) add_blocking_round(trace, random, round);
    Study study(trace, {.model = Model::loggp, .loggp = {.latency = 3e-6, .gap_per_byte = 0}});
    const PathCosts& path = study.run.path.costs;
    for (double factor : {0.999, 1.001}) {
      Scenario slower = study.scenario;
      slower.latency_scale = factor;
      EXPECT_GE(replay(trace, slower, study.warnings).simulated_time,
                study.time + (factor - 1) * path.latency - 1e-13);
    }
  }
}

TEST(ReportProperty, EveryMessageHasOneArrow) {
  for_random_runs([](const Trace&, const Study& study) {
    const Timeline& timeline = *study.run.timeline;
    EXPECT_EQ(timeline.arrows.size(), study.run.prediction.messages);
    std::vector<uint64_t> matrix(study.run.traffic.messages.size());
    for (const Timeline::Arrow& arrow : timeline.arrows) {
      EXPECT_LE(arrow.begin, arrow.end);
      ++matrix[arrow.source * study.run.traffic.cells + arrow.destination];
    }
    EXPECT_EQ(matrix, study.run.traffic.messages);
  });
}

TEST(ReportProperty, EfficienciesMultiply) {
  for_random_runs([](const Trace&, const Study& study) {
    auto [parallel, balance, serialisation, transfer] = study.report.efficiencies;
    EXPECT_NEAR(balance * serialisation.value() * transfer.value(), parallel, 1e-9);
  });
}

TEST(ReportProperty, ShrunkTimelineKeepsItsFocusAndItsSums) {
  for_random_runs([](const Trace& trace, const Study& study) {
    Warnings warnings;
    Timeline small = *explain(trace, study.scenario, warnings, Focus{{{1, 0}}, study.time / 2, 50}).timeline;
    EXPECT_LE(small.states.size() + small.arrows.size(), 50);
    auto in_window = [&](const auto& state) {
      return state.end >= small.exact_begin && state.begin <= small.exact_end;
    };
    EXPECT_EQ(std::ranges::count_if(study.run.timeline->states, in_window), std::ssize(small.states));
    EXPECT_TRUE(in_window(Timeline::State{study.time / 2, study.time / 2}));

    double waiting = 0;
    for (size_t bin = 0; bin < small.bins; ++bin)
      waiting += small.overview[bin * Timeline::doings + Timeline::waiting];
    EXPECT_NEAR(waiting / 255 * small.bin_seconds, study.run.ranks[0].split.waiting, 1e-3 * small.end);
  });
}

const ScenarioOptions fast_network{.latency = 1e-9, .bandwidth = 1e9};

TEST(Report, FollowsADelayBackToItsOrigin) {
  MemoryTrace trace(3);
  program(trace, 0, {compute(3), at(10, send(1, 8))});
  program(trace, 1, {compute(1), at(20, recv(0, 8)), at(21, send(2, 8))});
  program(trace, 2, {at(30, recv(1, 8))});
  Study study(trace, fast_network);
  const Wait& wait = study.run.waits.at(0);
  EXPECT_EQ(wait.kind, WaitKind::late_sender);
  EXPECT_NEAR(wait.seconds, 3, 1e-6);
  EXPECT_EQ(wait.cause.rank, 1);
  EXPECT_EQ(wait.cause.where.line, 21);
  EXPECT_EQ(
      study.report.findings.at(0).text,
      "33% of the time is spent waiting in MPI_Recv at app.c:30 for rank 1, which is late from the compute "
      "before app.c:10 on rank 0.");
}

TEST(Report, NamesALateReceiver) {
  MemoryTrace trace(2);
  program(trace, 0, {at(10, immediate(send(1, 1'000'000), 0)), at(11, wait(0))});
  program(trace, 1, {compute(2), at(20, recv(0, 1'000'000))});
  Study study(trace, fast_network);
  const Wait& wait = study.run.waits.at(0);
  EXPECT_EQ(wait.kind, WaitKind::late_receiver);
  EXPECT_EQ(std::tuple(wait.where.line, wait.cause.rank, wait.cause.where.line), std::tuple(11, 1, 20));
  EXPECT_NEAR(study.run.path.costs.bandwidth, 1e-3, 1e-6);
}

TEST(Report, NamesTheLastRankToEnterACollective) {
  for (const char* profile : {"simgrid", "openmpi", "mpich"}) {
    for (bool overlapped : {false, true}) {
      MemoryTrace trace(13);
      Action call = collective(Collective::allreduce, 8);
      for (Rank rank = 0; rank < 13; ++rank) {
        program(trace, rank, {compute(rank == 7 ? 2 : 1), at(5, overlapped ? immediate(call, 0) : call)});
        if (overlapped) trace.add(rank, at(6, wait(0)));
      }
      Study study(trace, {.profile = profile});
      const Wait& wait = study.run.waits.at(0);
      EXPECT_EQ(wait.kind, WaitKind::collective_imbalance);
      EXPECT_EQ(std::tuple(wait.where.line, wait.cause.rank, wait.cause.where.line),
                std::tuple(overlapped ? 6 : 5, 7, 5));
      EXPECT_NEAR(wait.seconds, 12, 1e-3);
      EXPECT_NEAR(wait.cause.share, 1, 1e-3);
    }
  }
}

TEST(Report, SamplesFindARareButLargeOrigin) {
  MemoryTrace trace(2);
  for (int i = 0; i < 3000; ++i) {
    program(trace, 0,
            {compute(i % 500 == 0 ? 1 : 0), at(9, send(proc_null, 0)), compute(1e-3), at(10, send(1, 8))});
    trace.add(1, at(20, recv(0, 8)));
  }
  Study study(trace, fast_network);
  const Origin& origin = study.run.waits.at(0).origin.value();
  EXPECT_EQ(study.run.places[origin.place].line, 9);
  EXPECT_NEAR(origin.share, 6.0 / 9, 0.05);
}

TEST(Report, RanksThatAreLateInTurnAreNoSerialChain) {
  MemoryTrace trace(2);
  for (int step = 0; step < 10; ++step)
    for (Rank rank : {0, 1})
      program(trace, rank,
              {rank == step % 2 ? recv(1 - rank, 8) : send(1 - rank, 8), compute(rank == step % 2 ? 1.2 : 1),
               at(5, collective(Collective::barrier, 0))});
  EXPECT_EQ(Study(trace, fast_network).report.findings.at(0).cause, "collective_imbalance");
}

TEST(Report, EfficienciesTellTheLossesApart) {
  MemoryTrace trace(2);
  program(trace, 0, {compute(3), send(1, 1'000'000'000)});
  program(trace, 1, {recv(0, 1'000'000'000), compute(1)});
  Efficiencies efficiencies = Study(trace, fast_network).report.efficiencies;
  EXPECT_NEAR(efficiencies.load_balance, 2.0 / 3, 1e-6);
  EXPECT_NEAR(*efficiencies.serialisation, 3.0 / 4, 1e-6);
  EXPECT_NEAR(*efficiencies.transfer, 4.0 / 5, 1e-6);

  // Connecting is a cost of the network, also where ranks share cores.
  ScenarioOptions crowded = fast_network;
  crowded.cfg.insert(crowded.cfg.end(), {"ti/connect-time:3", "ti/shared-cores:1"});
  EXPECT_NEAR(*Study(trace, crowded).report.efficiencies.transfer, 4.0 / 8, 1e-6);
}

TEST(Report, ConnectingAStreamIsLatency) {
  MemoryTrace trace(2);
  trace.add(0, send(1, 1'000'000));
  trace.add(1, recv(0, 1'000'000));
  Study study(trace, {.cfg = {"ti/connect-time:1", "ti/send-buffer:1MB"}, .profile = "openmpi"});
  EXPECT_NEAR(study.run.path.costs.latency, 1, 1e-4);
  EXPECT_NEAR(study.run.path.costs.contention, 0, 1e-6);
}

TEST(Report, LatencyToleranceCountsTheSlack) {
  // The message has 0.5 s to spare, so it is not on the critical path.
  MemoryTrace trace(2);
  trace.add(0, send(1, 8));
  program(trace, 1, {compute(0.5), recv(0, 8), compute(0.5)});
  for (Model model : {Model::flow, Model::loggp}) {
    Sensitivity found = Study(trace, {.profile = "openmpi", .model = model}, {}).report.sensitivity;
    EXPECT_NEAR(*found.latency_tolerance[0], 0.51, 0.003);
    EXPECT_NEAR(*found.latency_tolerance[1], 0.55, 0.003);
    EXPECT_NEAR(*found.times[Sensitivity::cores_twice_as_fast], 0.5, 1e-6);
    EXPECT_NEAR(*found.times[Sensitivity::half_the_latency], 1, 1e-6);
  }
  MemoryTrace alone(1);
  alone.add(0, compute(1));
  EXPECT_EQ(Study(alone, {}, {}).report.sensitivity.latency_tolerance[0], INFINITY);
}

TEST(Report, KeepsToTheChosenPhase) {
  MemoryTrace trace(2);
  Action phase{.kind = Kind::phase, .level = 1};
  program(trace, 0, {compute(9), at(1, send(1, 8)), phase, compute(1), at(2, send(1, 8))});
  program(trace, 1, {at(3, recv(0, 8)), phase, at(4, recv(0, 8))});
  Study study(trace, {.phase = 1});
  EXPECT_EQ(study.run.waits.at(0).where.line, 4);
  EXPECT_NEAR(study.run.path.costs.total(), 1, 1e-4);
  EXPECT_EQ(study.run.traffic.messages[1], 1);
}

TEST(Report, ComparisonFollowsMovedLines) {
  MemoryTrace before(1);
  MemoryTrace after(1);
  Action call = send(proc_null, 0);
  program(before, 0, {compute(1), at(10, call), compute(2), at(20, call)});
  program(after, 0,
          {compute(1), at(20, call), compute(5), at(30, call), compute(0.5), at(31, epoch(Epoch::fence))});
  Comparison comparison = compare(Study(before, {}).run, Study(after, {}).run);
  ASSERT_EQ(comparison.lines.size(), 3);
  EXPECT_EQ(comparison.lines[0].before->place.line, 20);
  EXPECT_EQ(comparison.lines[0].after->place.line, 30);
  EXPECT_NEAR(comparison.lines[0].total_change(), 3, 1e-9);
  EXPECT_FALSE(comparison.lines[1].before);
}

TEST(Report, StepLogReadsBackWhatItSpilled) {
  StepLog log(100);
  for (StepId id = 1; id <= 1050; ++id) ASSERT_EQ(log.add({.previous = id / 2}), id);
  for (StepId i = 0; i < 1050; ++i) {
    StepId id = 1 + i * 11 % 1050;
    ASSERT_EQ(StepId{log[id].previous}, id / 2);
  }
}

}  // namespace
}  // namespace ti::report
