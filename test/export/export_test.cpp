// An export for SimGrid replays in the time of its trace, wherever it warns of no loss.
#include <gmock/gmock.h>

#include <filesystem>

#include "export/formats.h"
#include "support/error.h"
#include "test/replay/programs.h"

namespace ti {
namespace {

using namespace programs;

class Export : public testing::Test {
 protected:
  static constexpr double latency = 1e-4;

  Export() : folder_(testing::TempDir() + "ti-export-XXXXXX") { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~Export() override { std::filesystem::remove_all(folder_); }

  void write(const Trace& trace, const ScenarioOptions& options) {
    std::filesystem::remove_all(folder_);
    std::filesystem::create_directory(folder_);
    Warnings warnings;
    export_simgrid(
        {trace, make_scenario(options, trace.info(), warnings), folder_, warnings, false, folder_});
  }

  // The export has the options' compute in it, so it replays without those.
  void expect_same_time(const Trace& trace, ScenarioOptions options) {
    options.latency = latency;
    write(trace, options);
    auto exported = open_trace(folder_ + "/index.txt");
    EXPECT_NEAR(predict(*exported, {.profile = options.profile, .latency = latency}).simulated_time,
                predict(trace, options).simulated_time, latency / 1000);
  }

 private:
  std::string folder_;
};

void add_recorded_program(MemoryTrace& trace, const Communicator& some, std::mt19937& random) {
  Rank ranks = trace.info().ranks;
  auto any_rank = [&] { return static_cast<Rank>(random() % ranks); };
  for (int32_t round = 0; round < 10; ++round) {
    for (Rank rank = 0; rank < ranks; ++rank) {
      auto nanoseconds = static_cast<double>(random() % 500'000);
      trace.add(rank, {.kind = Kind::compute,
                       .amount = nanoseconds,
                       .work = random() % 100'000,
                       .uncounted = nanoseconds / 4});
    }
    int64_t bytes = int64_t{1} << random() % 19;
    Action call = collective(std::array{Collective::bcast, Collective::allreduce, Collective::alltoall,
                                        Collective::barrier}[random() % 4],
                             bytes);
    switch (random() % 5) {
      case 0:
        for (Rank rank = 0; rank < ranks; ++rank) trace.add(rank, call);
        break;
      case 1:
        call.comm = &some;
        for (Rank position = 0; position < some.size(); ++position) trace.add(some.member(position), call);
        break;
      case 2:
        for (Rank rank = 0; rank < ranks; ++rank)
          trace.add(rank, {.kind = Kind::io,
                           .flags = flag::synchronising,
                           .seconds = static_cast<double>(random() % 9) * 1e-4});
        break;
      case 3:
        for (Rank rank = 0; rank < ranks; ++rank)
          trace.add(rank, {.kind = Kind::sendrecv,
                           .send = {(rank + 1) % ranks, round % 2, bytes},
                           .recv = {(rank + ranks - 1) % ranks, round % 2, bytes}});
        break;
      default:
        std::vector<int32_t> posted(ranks);
        for (int32_t tag = 0; tag < 2 * ranks; ++tag) {
          Rank from = any_rank();
          Rank to = any_rank();
          trace.add(from, immediate(send(to, bytes, tag), posted[from]++));
          trace.add(to, immediate(recv(from, bytes, tag), posted[to]++));
        }
        for (Rank rank = 0; rank < ranks; ++rank)
          while (posted[rank] > 0) program(trace, rank, {wait(--posted[rank]), compute(2e-5)});
    }
  }
}

TEST_F(Export, ReplaysInTheTimeOfItsTrace) {
  Communicator some(9, {2, 0, 1}, 3);
  for (unsigned seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    MemoryTrace trace(4 + static_cast<Rank>(seed % 3));
    trace.details.compute_unit = ComputeUnit::nanoseconds;
    trace.details.counted_work = true;
    add_recorded_program(trace, some, random);
    ScenarioOptions options{.profile = std::array{"simgrid", "openmpi", "mpich"}[seed / 3 % 3]};
    if (seed / 9 % 2 == 1) options.cpu_speedup = 3;
    if (seed >= 18) {
      options.compute = ComputeSource::count;
      options.work_rate = 2e8;
    }
    expect_same_time(trace, options);
  }
}

TEST_F(Export, RefusesTheComputeThatReplayRefuses) {
  MemoryTrace trace(1);
  trace.add(0, compute(1));
  auto refuses = [](const char* cause) {
    return testing::ThrowsMessage<InputError>(testing::HasSubstr(cause));
  };
  EXPECT_THAT([&] { write(trace, {.compute = ComputeSource::count}); }, refuses("built with ticc"));
  trace.details.counted_work = true;
  EXPECT_THAT([&] { write(trace, {.compute = ComputeSource::count}); }, refuses("--work-rate"));
  EXPECT_THAT([&] { write(trace, {.cpu_speedup = 1e-305}); }, refuses("overflows"));
}

}  // namespace
}  // namespace ti
