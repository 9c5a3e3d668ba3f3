#include "analysis/report/report.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/main_phase.h"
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
             {.kind = Kind::sleep, .seconds = static_cast<double>(random() % 3) * 1e-6},
             epoch(Epoch::fence)});
  }
}

// Runs `check` for seeded random traces, in both models, with and without overheads, streams and shared
// cores.
template <class Check>
void for_random_runs(Check check) {
  const ScenarioOptions variants[] = {{.profile = "openmpi"},
                                      {.cfg = {"ti/send-buffer:50kB", "ti/receive-window:20kB",
                                               "ti/ois:0:1e-6:0", "ti/burst:2kB", "ti/one-queue:yes"},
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
    check(trace, Study(trace, variants[seed % std::size(variants)], {.studies = false, .has_views = true}));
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

    if (study.run.parts) {
      double of_path = 0;
      double of_ranks = 0;
      for (const PartTime& part : *study.run.parts) {
        of_path += part.path;
        of_ranks += total_of(part.mean);
      }
      EXPECT_NEAR(of_path, study.time, 1e-12);
      EXPECT_NEAR(of_ranks, total_of(study.run.prediction.mean), 1e-12);
    }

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
    const Timeline& timeline = study.report.views->timeline;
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

TEST(ReportProperty, ShrunkTimelineHasAllOfItsWindowsAndKeepsItsSums) {
  for_random_runs([](const Trace& trace, const Study& study) {
    Warnings warnings;
    Explanation run = explain(trace, study.scenario, warnings);
    double middle = study.run.end() / 2;
    WindowWish wide{{{1}, 9, 0, study.run.end()}, 0, study.run.end(), middle, 0, 50};
    WindowWish early{{{0}, 0, 0, middle / 4}, 0, middle / 4, 0, 0, 30};
    Timeline small = trace_timeline(trace, study.scenario, run, {wide, early});
    EXPECT_LE(small.states.size() + small.arrows.size(), 80);
    auto is_held = [&](Rank rank, double begin, double end) {
      return std::ranges::any_of(small.windows, [&](const Window& window) {
        return window.holds(rank) && end >= window.begin && begin <= window.end;
      });
    };
    const Timeline& whole = study.report.views->timeline;
    EXPECT_EQ(
        std::ranges::count_if(whole.states,
                              [&](const auto& state) { return is_held(state.rank, state.begin, state.end); }),
        std::ssize(small.states));
    EXPECT_EQ(std::ranges::count_if(whole.arrows,
                                    [&](const auto& arrow) {
                                      return is_held(arrow.source, arrow.begin, arrow.end) ||
                                             is_held(arrow.destination, arrow.begin, arrow.end);
                                    }),
              std::ssize(small.arrows));
    EXPECT_TRUE(is_held(1, middle, middle));

    double waiting = 0;
    for (size_t bin = 0; bin < small.bins; ++bin)
      waiting += small.overview[bin * Timeline::doings + Timeline::waiting];
    EXPECT_NEAR(waiting / 255 * small.bin_seconds, study.run.ranks[0].split.waiting, 1e-3 * small.end);
  });
}

// A set-up that outweighs a few steps, and then two loops with another late rank each.
MemoryTrace two_regular_loops(Rank ranks, std::mt19937& random) {
  MemoryTrace trace(ranks);
  int64_t bytes = int64_t{8} << random() % 16;
  for (Rank rank = 0; rank < ranks; ++rank) {
    for (int turn = 0; turn < 3; ++turn)
      program(trace, rank, {compute(1e-3), at(1, collective(Collective::bcast, 8))});
    for (int step = 0; step < 500; ++step)
      program(trace, rank,
              {compute(rank == (step < 200 ? 0 : 1) ? 9e-5 : 3e-5),
               at(2, immediate(recv((rank + ranks - 1) % ranks, bytes), 0)),
               at(3, send((rank + 1) % ranks, bytes)), at(4, wait(0)), compute(1e-5),
               at(5, collective(Collective::allreduce, 8))});
    program(trace, rank, {compute(2e-3), at(6, collective(Collective::barrier, 0))});
  }
  return trace;
}

// Runs `check` with a report that skips steps, and with the exact one.
template <class Check>
void for_skipping_runs(Check check, std::optional<double> focus = {}) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    MemoryTrace trace = two_regular_loops(3 + static_cast<Rank>(seed), random);
    ScenarioOptions options{.profile = "openmpi", .model = seed % 2 == 0 ? Model::flow : Model::loggp};
    ReportOptions asked{.studies = false,
                        .has_views = true,
                        .focus = {.time = focus, .most_events = 1 << 20},
                        .least_events_to_skip = 0};
    Study quick(trace, options, asked);
    options.exact = true;
    Study exact(trace, options, asked);
    ASSERT_LT(quick.run.prediction.simulated_messages, exact.run.prediction.simulated_messages / 4);
    check(quick, exact);
  }
}

TEST(ReportOfSkippedSteps, HasTheSumsOfTheExactOne) {
  for_skipping_runs([](const Study& quick, const Study& exact) {
    constexpr double near = 1e-8;
    EXPECT_NEAR(quick.time, exact.time, near);
    EXPECT_NEAR(quick.run.path.costs.total(), quick.time, 1e-12);
    EXPECT_NEAR(quick.run.path.costs.latency, exact.run.path.costs.latency, near);
    EXPECT_EQ(quick.run.path.costs.messages, exact.run.path.costs.messages);
    EXPECT_EQ(quick.run.traffic.messages, exact.run.traffic.messages);
    EXPECT_EQ(quick.run.traffic.bytes, exact.run.traffic.bytes);
    EXPECT_EQ(quick.run.turns, exact.run.turns);
    for (size_t rank = 0; rank < exact.run.ranks.size(); ++rank) {
      EXPECT_NEAR(quick.run.ranks[rank].end, exact.run.ranks[rank].end, near);
      EXPECT_NEAR(quick.run.ranks[rank].split.waiting, exact.run.ranks[rank].split.waiting, near);
    }
    for (size_t part = 0; part < run_parts; ++part) {
      EXPECT_NEAR(quick.run.parts.value()[part].path, exact.run.parts.value()[part].path, near);
      EXPECT_NEAR(total_of((*quick.run.parts)[part].mean), total_of((*exact.run.parts)[part].mean), near);
    }
    for (const LineChange& line : compare(exact.run, quick.run).lines) {
      EXPECT_EQ(line.after.value().calls, line.before.value().calls);
      EXPECT_NEAR(line.change().compute, 0, near);
      EXPECT_NEAR(line.change().waiting, 0, near);
    }
    EXPECT_EQ(quick.run.waits.at(0).count, exact.run.waits.at(0).count);
    EXPECT_NEAR(quick.run.waits[0].seconds, exact.run.waits[0].seconds, near);
    EXPECT_EQ(quick.report.findings.at(0).text, exact.report.findings.at(0).text);
  });
}

TEST(ReportOfSkippedSteps, ShowsEventsAtTheirTimeInTheWholeRun) {
  constexpr double amid_steps = 0.04;
  for_skipping_runs(
      [&](const Study& quick, const Study& exact) {
        const Timeline& timeline = quick.report.views->timeline;
        auto holds = [](const Timeline& where, Rank rank, double begin, double end) {
          return std::ranges::any_of(where.states, [&](const Timeline::State& state) {
            return state.rank == rank && state.begin < begin + 1e-8 && state.end > end - 1e-8 &&
                   state.doing == Timeline::waiting;
          });
        };
        for (const Timeline::State& state : timeline.states)
          if (state.doing == Timeline::waiting && state.end - state.begin > 1e-7)
            ASSERT_TRUE(holds(exact.report.views->timeline, state.rank, state.begin, state.end));
        for (const Wait& wait : quick.run.waits)
          if (wait.kind != WaitKind::contention)
            EXPECT_TRUE(holds(timeline, wait.longest.rank, wait.longest.begin, wait.longest.end));
        EXPECT_LE(timeline.windows[0].begin, amid_steps);
        EXPECT_GE(timeline.windows[0].end, amid_steps);

        double computing = 0;
        for (size_t bin = 0; bin < timeline.bins; ++bin)
          computing += timeline.overview[bin * Timeline::doings];
        EXPECT_NEAR(computing / 255 * timeline.bin_seconds, exact.run.ranks[0].split.compute,
                    0.005 * exact.time);
      },
      amid_steps);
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

TEST(ReportOfDenseCollectives, HasTheSumsOfTheExactOne) {
  for (auto [kind, algorithm, steps, lateness] :
       {std::tuple{Collective::alltoall, "alltoall:linear", 3, 1e-3},
        {Collective::alltoall, "alltoall:linear", 3, 0.0},
        {Collective::alltoall, "alltoall:exchange", 1, 1e-6},
        {Collective::allgather, "allgather:ring", 12, 1e-6}}) {
    SCOPED_TRACE(algorithm);
    constexpr Rank ranks = 128;
    MemoryTrace trace(ranks);
    for (Rank rank = 0; rank < ranks; ++rank)
      for (int step = 0; step < steps; ++step)
        program(trace, rank,
                {compute(rank == 70 ? 1e-4 + lateness : 1e-4), at(5, collective(kind, 1 << 17)),
                 at(6, collective(Collective::barrier, 0))});
    ScenarioOptions options{.profile = "mpich", .algorithms = {algorithm}, .ranks_per_node = 2};
    ReportOptions asked{.studies = false, .has_views = true, .least_events_to_skip = 0};
    Study quick(trace, options, asked);
    EXPECT_EQ(quick.time, predict(trace, options).simulated_time);
    options.exact = true;
    Study exact(trace, options, {.studies = false});
    ASSERT_LT(quick.run.prediction.simulated_messages, exact.run.prediction.simulated_messages * 2 / 3);
    EXPECT_EQ(
        std::ranges::any_of(quick.run.folds.all, [](const Fold& fold) { return !fold.inner.all.empty(); }),
        steps > 10);

    double near = 0.02 * exact.time;
    EXPECT_NEAR(quick.time, exact.time, near);
    EXPECT_NEAR(quick.run.path.costs.total(), quick.time, 1e-12);
    EXPECT_NEAR(quick.run.ranks[quick.run.prediction.last_rank].end, quick.time, 1e-12);
    EXPECT_EQ(quick.run.traffic.messages, exact.run.traffic.messages);
    EXPECT_EQ(quick.run.traffic.bytes, exact.run.traffic.bytes);
    EXPECT_NEAR(quick.report.efficiencies.transfer.value(), exact.report.efficiencies.transfer.value(), 0.02);
    for (const LineChange& line : compare(exact.run, quick.run).lines) {
      EXPECT_EQ(line.after.value().calls, line.before.value().calls);
      EXPECT_NEAR(line.total_change(), 0, near);
    }
    for (const RankTime& rank : quick.run.ranks) EXPECT_NEAR(total_of(rank.split), rank.end, 1e-12);
    if (lateness > 1e-4) {
      EXPECT_EQ(quick.run.waits.at(0).cause.rank, 70);
    }

    const Timeline& timeline = quick.report.views->timeline;
    double drawn = std::accumulate(timeline.overview.begin(),
                                   timeline.overview.begin() + std::ssize(timeline.overview) / ranks, 0.0);
    EXPECT_NEAR(drawn / 255 * timeline.bin_seconds, quick.run.ranks[0].end, near);
  }
}

TEST(Folds, OfRoundsCountAgainInEachCopyOfTheirStep) {
  // The step takes 4 s by the clock, and 4 + 9 in the run.
  Folds folds{{{10, 14, 2, {{{11, 12, 9}}}}}};
  EXPECT_EQ(folds.offset_at(13), 9);
  EXPECT_EQ(folds.offset_at(15), 3 * 13 - 4);
  EXPECT_EQ(folds.times(11, 12), 30);
  EXPECT_EQ(folds.times(10, 14) * 4, 3 * 13);
  EXPECT_EQ(folds.stretch_at(23.5).offset, 13);
  EXPECT_EQ(folds.stretch_at(35.5).offset, 13 + 9);
  EXPECT_EQ(folds.stretch_at(50).offset, 35);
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

TEST(Report, ASetUpOnOneRankDoesNotMakeASlowRankASerialChain) {
  MemoryTrace trace(4);
  for (Rank rank = 0; rank < 4; ++rank) {
    program(trace, rank, {compute(rank == 0 ? 30 : 0.1), at(1, collective(Collective::barrier, 0))});
    for (int step = 0; step < 5; ++step) {
      trace.add(rank, compute(rank == 1 ? 3 : 1));
      if (rank != 0) trace.add(rank, at(2, send(0, 1'000'000)));
      for (Rank from = 1; rank == 0 && from < 4; ++from) trace.add(0, at(3, recv(from, 1'000'000)));
      trace.add(rank, at(4, collective(Collective::barrier, 0)));
    }
  }
  Study study(trace, fast_network);
  const Finding& finding =
      *std::ranges::find(study.report.findings, 3, [](const Finding& each) { return each.where.line; });
  EXPECT_EQ(finding.cause, "late_rank");
  EXPECT_EQ(study.run.waits[*finding.wait].origin->rank, 1);
}

// Each rank works on `pieces` in turn, and passes each on.
std::vector<Finding> findings_of_stages(int pieces, double slowest) {
  MemoryTrace trace(6);
  for (Rank rank = 0; rank < 6; ++rank) {
    for (int step = 0; step < 3; ++step) {
      for (int piece = 0; piece < pieces; ++piece)
        program(trace, rank,
                {at(1, recv(rank > 0 ? rank - 1 : proc_null, 8)), compute(rank == 1 ? slowest : 1),
                 at(2, send(rank < 5 ? rank + 1 : proc_null, 8))});
      trace.add(rank, at(3, collective(Collective::barrier, 0)));
    }
  }
  return Study(trace, fast_network).report.findings;
}

TEST(Report, TellsAChainFromAPipelineAndFromASlowStage) {
  for (auto [pieces, cause] : {std::pair{1, "serial_chain"}, {2, "pipeline_fill"}, {10, "pipeline_fill"}}) {
    std::vector<Finding> findings = findings_of_stages(pieces, 1);
    ASSERT_EQ(findings.size(), 2);
    for (const Finding& finding : findings) EXPECT_EQ(finding.cause, cause) << finding.text;
  }
  EXPECT_EQ(findings_of_stages(20, 3).at(0).cause, "late_rank");
}

TEST(Report, TwoRanksTakeTurnsOnlyIfBothWork) {
  for (auto [first, cause] : {std::pair{1.0, "serial_chain"}, {0.01, "late_rank"}}) {
    MemoryTrace trace(2);
    for (int step = 0; step < 10; ++step) {
      program(trace, 0, {compute(first), at(1, send(1, 8)), at(2, recv(1, 8))});
      program(trace, 1, {at(3, recv(0, 8)), compute(1), at(4, send(0, 8))});
    }
    EXPECT_EQ(Study(trace, fast_network).report.findings.at(0).cause, cause);
  }
}

TEST(Report, NoiseInAHaloIsNoSerialChain) {
  std::mt19937 random(1);
  MemoryTrace trace(16);
  for (int step = 0; step < 100; ++step)
    for (Rank rank = 0; rank < 16; ++rank)
      program(trace, rank,
              {compute(1 + static_cast<double>(random() % 100) / 100), at(1, send((rank + 1) % 16, 8)),
               at(2, send((rank + 15) % 16, 8)), at(3, recv((rank + 1) % 16, 8)),
               at(4, recv((rank + 15) % 16, 8))});
  Study study(trace, fast_network);
  ASSERT_FALSE(study.report.findings.empty());
  for (const Finding& finding : study.report.findings) EXPECT_EQ(finding.cause, "late_rank");
}

TEST(Report, LeadsWithTheLineThatAPersonWouldChange) {
  Frame wrapper{"comm.c", 9, "swap"};
  auto place = [](std::string call, std::vector<Frame> frames) {
    return Place{std::move(call),
                 frames[0].file,
                 frames[0].line,
                 frames[0].function,
                 {frames.begin() + 1, frames.end()}};
  };
  std::vector<Place> places = {
      place("MPI_Sendrecv", {wrapper, {"halo.c", 20, "halo"}, {"main.c", 5, "main"}}),
      place("MPI_Sendrecv", {wrapper, {"halo.c", 20, "halo"}, {"main.c", 8, "main"}}),
      place("MPI_Sendrecv", {wrapper, {"halo.c", 21, "halo"}, {"main.c", 8, "main"}}),
      place(
          "MPI_Bcast",
          {{"libsolver.so+0x10", 0, "share"}, {"/usr/include/solver.h", 3, "solve"}, {"main.c", 9, "main"}}),
      place("MPI_Barrier", {{"comm.c", 30, "meet"}, {"main.c", 10, "main"}}),
      place("MPI_Allreduce", {{"dot.c", 7, "dot"}, {"main.c", 11, "main"}}),
      place("MPI_Allreduce", {{"dot.c", 7, "dot"}, {"main.c", 12, "main"}}),
      place("compute", {{"dot.c", 5, "dot"}})};
  choose_leads(places);
  EXPECT_EQ(places[0].describe(), "MPI_Sendrecv at halo.c:20 (via comm.c:9, from main.c:5)");
  EXPECT_EQ(places[2].describe(), "MPI_Sendrecv at halo.c:21 (via comm.c:9)");
  EXPECT_EQ(places[3].describe(), "MPI_Bcast at main.c:9 (via share)");
  EXPECT_EQ(places[4].describe(), "MPI_Barrier at comm.c:30 (from main.c:10)");
  EXPECT_EQ(places[6].describe(), "MPI_Allreduce at dot.c:7 (from main.c:12)");
}

// A set-up with a loop of its own and 7 s in all, ten uneven steps of 1 s, and 3 s more.
std::unique_ptr<Trace> make_stepping_trace(bool has_sites, bool computes_first) {
  auto trace = std::make_unique<MemoryTrace>(2);
  for (Rank rank : {0, 1}) {
    auto call = [&](uint32_t line, const Action& action) {
      trace->add(rank, has_sites ? at(line, action) : action);
    };
    call(1, collective(Collective::barrier, 0));
    for (int i = 0; i < 4; ++i) {
      trace->add(rank, compute(1));
      call(2, collective(Collective::bcast, 8));
    }
    trace->add(rank, compute(3));
    for (int step = 0; step < 10; ++step) {
      if (computes_first) trace->add(rank, compute(1));
      call(3, rank == 0 ? send(1, 8 + step) : recv(0, 100));
      if (step % 4 == 1) call(4, collective(Collective::reduce, 8));
      call(5, collective(Collective::allreduce, 8));
      if (!computes_first) trace->add(rank, compute(1));
    }
    trace->add(rank, compute(3));
    call(6, collective(Collective::barrier, 0));
  }
  return trace;
}

TEST(Report, FindsTheMainLoop) {
  for (bool has_sites : {true, false}) {
    for (bool computes_first : {true, false}) {
      std::unique_ptr<Trace> trace = make_stepping_trace(has_sites, computes_first);
      PartTimes parts = Study(*trace, fast_network).run.parts.value();
      // No call tells whether a step's compute comes first or last.
      EXPECT_NEAR(parts[start_up_part].path, computes_first ? 7 : 6, 1e-5);
      EXPECT_NEAR(parts[steps_part].path, 10, 1e-5);
      EXPECT_NEAR(parts[steps_part].mean.compute, 10, 1e-5);

      ScenarioOptions steps_only = fast_network;
      steps_only.phase = main_phase;
      trace = with_main_phase(std::move(trace));
      Study study(*trace, steps_only);
      EXPECT_NEAR(study.time, 10, 1e-5);
      EXPECT_NEAR(study.run.path.costs.total(), 10, 1e-5);
    }
  }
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

TEST(Report, ShortcutsDoNotPassForAChangesEffect) {
  constexpr Rank ranks = 128;
  MemoryTrace trace(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    Action exchange = collective(Collective::alltoall, 4096);
    exchange.recv.count = 4096;
    trace.add(rank, exchange);
  }
  Study study(trace, {.profile = "openmpi", .ranks_per_node = 16}, {.studies = false});
  ASSERT_NE(replay(trace, study.scenario, study.warnings).simulated_time, study.time);
  Sensitivity found;
  for (const auto& task : sensitivity_replays(trace, study.scenario, study.run, found)) task();
  EXPECT_DOUBLE_EQ(found.times[Sensitivity::cores_twice_as_fast].value(), study.time);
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
