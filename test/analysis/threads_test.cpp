// All that ti does on several threads gives what it gives on one, from a trace of each format. These are the
// tests that run under TSan.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "analysis/report/report.h"
#include "analysis/report/sweep.h"
#include "trace/packed/pack_writer.h"
#include "trace/patterns.h"
#include "trace/text/writer.h"

namespace ti {
namespace {

void write_halo(const std::string& path, bool packed) {
  TraceInfo info{.ranks = 16};
  Communicator world(info.ranks);
  std::optional<PackWriter> pack;
  std::ofstream text_file;
  text::Writer text(info);
  packed ? void(pack.emplace(path, info)) : void((text_file = std::ofstream(path)) << text.header());
  for (Rank rank = 0; rank < info.ranks; ++rank) {
    generate_rank("halo", world, rank, 10, [&](const Action& action) {
      packed ? pack->add(action) : void(text_file << text.lines(rank, action));
    });
    if (packed) pack->end_rank();
  }
  if (packed) pack->finish(Warnings());
}

class Threads : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "native") return;
    path_ = testing::TempDir() + "threads-" + std::to_string(getpid());
    write_halo(path_, GetParam() == "packed");
  }
  void TearDown() override {
    if (GetParam() != "native") std::filesystem::remove(path_);
  }

  // Each time afresh, since a trace fills its shared tables as it is first read.
  std::unique_ptr<Trace> open() const { return open_trace(path_); }

  Warnings warnings;

 private:
  std::string path_ = "trace/seeds/native/version-1";
};

TEST_P(Threads, LogGpSplitsTheRanks) {
  auto time_on = [&](int threads) {
    std::unique_ptr<Trace> trace = open();
    Scenario scenario = make_scenario({.model = Model::loggp}, trace->info(), warnings);
    return replay(*trace, scenario, warnings, {.threads = threads}).simulated_time;
  };
  EXPECT_GT(time_on(1), 0);
  EXPECT_EQ(time_on(4), time_on(1));
}

TEST_P(Threads, ASweepReplaysSideBySide) {
  auto times_on = [&](int threads) {
    report::Sweep sweep;
    for (double latency : {1e-6, 1e-5, 1e-4, 1e-3}) sweep.points.push_back({.options = {.latency = latency}});
    report::run_sweep(*open(), sweep, threads, nullptr, warnings, [](double) {});
    std::vector<double> times;
    for (const report::SweepPoint& point : sweep.points) times.push_back(point.simulated_time);
    return times;
  };
  std::vector<double> times = times_on(4);
  EXPECT_LT(times.front(), times.back());
  EXPECT_EQ(times, times_on(1));
}

TEST_P(Threads, AReportStudiesSideBySide) {
  auto remarks_on = [&](int threads) {
    std::unique_ptr<Trace> trace = open();
    Scenario scenario = make_scenario({}, trace->info(), warnings);
    report::Report made =
        report::make_report(*trace, scenario, {.studies = true, .threads = threads}, warnings);
    EXPECT_TRUE(made.faults.has_value());
    for (const report::Finding& finding : made.findings) made.remarks.push_back(finding.text);
    return made.remarks;
  };
  EXPECT_EQ(remarks_on(4), remarks_on(1));
}

INSTANTIATE_TEST_SUITE_P(Formats, Threads, testing::Values("native", "packed", "text"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ti
