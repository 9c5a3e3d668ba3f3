// Noise as crowded cores make it, on top of known times. The estimate must give those back.

#include "compute/estimate.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "support/error.h"
#include "test/trace/memory_trace.h"

namespace ti {
namespace {

constexpr Rank ranks = 32;
constexpr int steps = 200;
constexpr double usual = 200e3;  // Nanoseconds.
const Site sites[] = {{"MPI_Barrier", "app.c", 10, "main"}, {"MPI_Barrier", "app.c", 20, "main"}};

using Truth = std::function<double(Rank, int step)>;

struct Recording {
  Truth time;
  Truth work = nullptr;
  bool is_noisy = true;
  const Site* site = sites;

  std::unique_ptr<Trace> make() const {
    auto trace = std::make_unique<MemoryTrace>(ranks);
    trace->details.compute_unit = ComputeUnit::nanoseconds;
    trace->details.counted_work = work != nullptr;
    trace->details.recorded_on = {ranks, is_noisy ? 2 : ranks};
    std::mt19937 random(1);
    auto chance = [&] { return static_cast<double>(random()) / std::mt19937::max(); };
    for (Rank rank = 0; rank < ranks; ++rank) {
      for (int step = 0; step < steps; ++step) {
        trace->add(rank, {.kind = Kind::collective, .site = site});
        // A little always, a slow core now and then, and seldom a spike.
        double amount = time(rank, step);
        if (is_noisy)
          amount = amount * (1 + 0.15 * chance()) * (chance() < 0.25 ? 1.6 : 1) +
                   (chance() < 0.005 ? 1e6 * chance() : 0);
        trace->add(rank, {.kind = Kind::compute,
                          .amount = amount,
                          .work = work ? static_cast<uint64_t>(work(rank, step)) : 0});
      }
      trace->add(rank, {.kind = Kind::collective, .site = site});
    }
    return trace;
  }
};

std::vector<double> amounts(const Trace& trace, Rank rank) {
  Warnings warnings;
  std::unique_ptr<Reader> reader = trace.read(rank, rank + 1, warnings);
  std::vector<double> found;
  for (Action action; reader->next(rank, action);)
    if (action.kind == Kind::compute || action.kind == Kind::sleep)
      found.push_back(action.amount + action.seconds);
  return found;
}

// The time with a barrier after each step, against the true one.
double ratio(const Trace& trace, const Truth& truth) {
  std::vector<double> longest(steps);
  std::vector<double> right(steps);
  for (Rank rank = 0; rank < ranks; ++rank) {
    std::vector<double> own = amounts(trace, rank);
    for (int step = 0; step < steps; ++step) {
      longest[step] = std::max(longest[step], own.at(step));
      right[step] = std::max(right[step], truth(rank, step));
    }
  }
  return std::accumulate(longest.begin(), longest.end(), 0.0) /
         std::accumulate(right.begin(), right.end(), 0.0);
}

const std::pair<const char*, Truth> patterns[] = {
    {"even", [](Rank, int) { return usual; }},
    {"one slow rank", [](Rank rank, int) { return usual * (rank == 5 ? 1.5 : 1); }},
    {"a moving hot spot", [](Rank rank, int step) { return usual * (rank == step % ranks ? 3 : 1); }},
    {"every tenth step", [](Rank, int step) { return usual * (step % 10 == 0 ? 4 : 1); }},
    {"every other step, a little", [](Rank, int step) { return usual * (step % 2 == 0 ? 1.6 : 1); }},
    {"levels of a multigrid", [](Rank, int step) { return usual * std::pow(8, step % 3); }},
    {"growing steps", [](Rank, int step) { return usual * (1 + step / 10.0); }},
    {"one long interval", [](Rank rank, int step) { return usual * (rank == 0 && step == 7 ? 100 : 1); }}};

TEST(Estimate, KeepsTheSignalOfTimedIntervals) {
  for (const auto& [name, truth] : patterns) {
    EXPECT_GT(ratio(*Recording{truth}.make(), truth), 1.25) << name;
    EXPECT_NEAR(ratio(*estimate_compute(Recording{truth}.make()), truth), 1, 0.12) << name;
  }
}

TEST(Estimate, MakesBriefIntervalsRepeat) {
  for (bool is_counted : {false, true}) {
    auto trace = std::make_unique<MemoryTrace>(1);
    trace->details.compute_unit = ComputeUnit::nanoseconds;
    std::mt19937 random(1);
    double total = 0;
    for (int step = 0; step <= steps; ++step) {
      trace->add(0, {.kind = Kind::collective, .site = sites});
      double ticks = step == steps ? 0 : std::array{0, 10, 20, 60}[random() % 4];
      if (step < steps && (ticks > 0 || is_counted))
        trace->add(0, {.kind = Kind::compute, .amount = ticks, .work = is_counted ? 7U : 0});
      total += ticks;
    }
    std::vector<double> found = amounts(*estimate_compute(std::move(trace)), 0);
    EXPECT_THAT(found, testing::AllOf(testing::SizeIs(steps), testing::Each(found.at(0))));
    EXPECT_NEAR(found.at(0) * steps, total, total / 50);
  }
}

TEST(Estimate, TakesTheSignalFromCounts) {
  for (const auto& [name, truth] : patterns)
    EXPECT_NEAR(ratio(*estimate_compute(Recording{truth, truth}.make()), truth), 1, 0.05) << name;
}

TEST(Estimate, LetsARateVaryByRankAndBySize) {
  Truth even = patterns[0].second;
  EXPECT_NEAR(ratio(*estimate_compute(Recording{patterns[1].second, even}.make()), even), 1, 0.06);
  Truth slow_rank = [](Rank rank, int) { return usual * (rank == 5 ? 1.8 : 1); };
  EXPECT_NEAR(ratio(*estimate_compute(Recording{slow_rank, even}.make()), slow_rank), 1, 0.06);
  Truth sizes = patterns[5].second;
  Truth out_of_cache = [&](Rank rank, int step) { return sizes(rank, step) * (step % 3 == 2 ? 1.7 : 1); };
  std::unique_ptr<Trace> estimate = estimate_compute(Recording{out_of_cache, sizes}.make());
  for (int step : {0, 1, 2}) EXPECT_NEAR(amounts(*estimate, 3).at(step) / out_of_cache(3, step), 1, 0.06);
}

TEST(Estimate, KeepsTheTimeOfALoopThatWatchesTheClock) {
  Truth even = patterns[0].second;
  Truth turns = [](Rank rank, int step) { return 100e3 + 1e3 * ((rank * 7 + step * 13) % 60); };
  EXPECT_NEAR(ratio(*estimate_compute(Recording{even, turns, false}.make()), even), 1, 1e-9);
}

TEST(Estimate, ChangesNothingThatHasNoNoiseOrNoSite) {
  for (const auto& [name, truth] : patterns) {
    for (const Recording& recording :
         {Recording{.time = truth, .is_noisy = false}, Recording{.time = truth, .site = nullptr}}) {
      std::unique_ptr<Trace> estimate = estimate_compute(recording.make());
      for (Rank rank : {0, 5})
        EXPECT_THAT(amounts(*estimate, rank),
                    testing::Pointwise(testing::DoubleEq(), amounts(*recording.make(), rank)))
            << name;
    }
  }
}

TEST(Estimate, AdoptsTheRatesOfTheSameProgramOnly) {
  Truth hot_spot = patterns[2].second;
  Truth even = patterns[0].second;
  Recording target{.time = [](Rank, int) { return usual / 4; }, .work = even, .is_noisy = false};
  auto adopt = [&](const Recording& from) {
    return estimate_compute(Recording{hot_spot, hot_spot}.make(),
                            {.rates_from = from.make().get(), .rates_name = "small"});
  };
  std::unique_ptr<Trace> adopted = adopt(target);
  EXPECT_NEAR(ratio(*adopted, hot_spot), 0.25, 0.005);
  EXPECT_NEAR(adopted->info().estimate.value_or(ComputeEstimate{}).work_rate, 4e9, 0.1e9);

  target.site = &sites[1];
  EXPECT_THAT([&] { adopt(target); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("the same program")));
  target.work = nullptr;
  EXPECT_THAT([&] { adopt(target); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("small has none")));
}

std::vector<double> after_polls(double compute_for_a_poll, const Action& next) {
  auto trace = std::make_unique<MemoryTrace>(1);
  trace->details.compute_unit = ComputeUnit::nanoseconds;
  trace->add(0, {.kind = Kind::poll, .polls = 100, .site = sites});
  trace->add(0, {.kind = Kind::sleep, .seconds = 0.1});
  trace->add(0, {.kind = Kind::compute, .amount = 100 * compute_for_a_poll});
  trace->add(0, next);
  return amounts(*estimate_compute(std::move(trace)), 0);
}

TEST(Estimate, TakesBackOffForWaitingAndKeepsWork) {
  Action found{.kind = Kind::probe, .flags = flag::timing_dependent, .site = sites};
  EXPECT_THAT(after_polls(20e3, found), testing::ElementsAre(0, 0));
  EXPECT_THAT(after_polls(500e3, found), testing::ElementsAre(0, 50e6));
  // The loop did not wait for anything, so it slept for reasons of its own.
  EXPECT_THAT(after_polls(20e3, {.kind = Kind::wait, .site = &sites[1]}), testing::ElementsAre(0.1, 2e6));
}

}  // namespace
}  // namespace ti
