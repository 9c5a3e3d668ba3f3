// Each program is written down for any number of ranks. Scaled from small ones, it must be its own large
// trace.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "scale/model.h"
#include "scale/series.h"
#include "test/trace/memory_trace.h"
#include "trace/validate.h"

namespace ti::scale {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Job : public MemoryTrace {
 public:
  using MemoryTrace::MemoryTrace;

  void compute(double flops) { add(rank, {.kind = Kind::compute, .amount = flops}); }
  void send(int line, Rank peer, int64_t bytes, int32_t tag = 0) {
    call(line, {.kind = Kind::send, .send = {peer, tag, bytes}});
  }
  void recv(int line, Rank peer, int64_t bytes, int32_t tag = 0) {
    call(line, {.kind = Kind::recv, .recv = {peer, tag, bytes}});
  }
  void irecv(int line, Rank peer, int64_t bytes) {
    pending_.push_back(static_cast<int32_t>(pending_.size()));
    call(line, {.kind = Kind::recv,
                .flags = flag::nonblocking,
                .request = pending_.back(),
                .recv = {peer, 0, bytes}});
  }
  void wait_all(int line) {
    if (!pending_.empty())
      call(line, {.kind = Kind::wait, .lists = keep({.requests = std::exchange(pending_, {})})});
  }
  void swap(int line, Rank to, Rank from, int64_t bytes, int32_t tag = 0) {
    call(line, {.kind = Kind::sendrecv, .send = {to, tag, bytes}, .recv = {from, tag, bytes}});
  }
  void collective(int line, Collective kind, int64_t bytes, Rank root = 0,
                  const Communicator* comm = nullptr) {
    call(
        line,
        {.kind = Kind::collective, .collective = kind, .root = root, .send = {.count = bytes}, .comm = comm});
  }
  const Communicator* group(Rank first, Rank stride, Rank size) {
    std::vector<Rank> members;
    for (Rank i = 0; i < size; ++i) members.push_back(first + i * stride);
    return definitions_.intern(Communicator(1 + first + stride * ranks, members, size));
  }

  Rank rank = 0;
  Rank ranks = details.ranks;
  int64_t size = 1;
  int steps = 4;

 private:
  void call(int line, Action action) {
    action.site = definitions_.intern(Site{"", "app.c", static_cast<uint32_t>(line)});
    add(rank, action);
  }

  Definitions definitions_;
  std::vector<int32_t> pending_;
};

using Program = std::function<void(Job&, int step)>;

std::unique_ptr<Job> run(const Program& program, Rank ranks, int64_t size = 1, int steps = 4) {
  auto trace = std::make_unique<Job>(ranks);
  trace->size = size;
  for (; trace->rank < ranks; ++trace->rank) {
    for (int step = 0; step < steps; ++step) program(*trace, step);
    trace->add(trace->rank, {.kind = Kind::finalize});
  }
  return trace;
}

std::vector<std::string> actions_of(const Trace& trace, Rank rank) {
  Warnings warnings;
  auto reader = trace.read(rank, rank + 1, warnings);
  std::vector<std::string> lines;
  for (Action action; reader->next(rank, action);) {
    EXPECT_EQ(why_invalid(action, rank), "");
    size_t requests = action.lists != nullptr     ? action.lists->requests.size()
                      : action.kind == Kind::wait ? 1
                                                  : 0;
    std::string& line = lines.emplace_back(call_name(action));
    bool has_group = action.kind == Kind::collective;
    for (int64_t value :
         {int64_t{action.send.peer}, int64_t{action.recv.peer}, action.send.bytes(), action.recv.bytes(),
          int64_t{action.root}, static_cast<int64_t>(action.amount), static_cast<int64_t>(requests),
          int64_t{has_group ? action.comm->member(action.comm->size() - 1) : 0}})
      line += " " + std::to_string(value);
    if (action.kind == Kind::wait) line.replace(0, line.find(' '), "wait");
  }
  return lines;
}

// A byte takes as long as a flop.
double crude_time(const Trace& trace) {
  Warnings warnings;
  auto reader = trace.read(0, 1, warnings);
  double time = 0;
  for (Action action; reader->next(0, action);)
    time += action.amount + static_cast<double>(action.send.peer >= 0 ? action.send.bytes() : 0);
  return time;
}

struct Learned {
  static std::vector<Recording> record(const Program& program, std::vector<Rank> counts,
                                       std::vector<int64_t> sizes) {
    sizes.resize(counts.size(), 1);
    std::vector<Recording> recordings;
    for (size_t i = 0; i < counts.size(); ++i)
      recordings.push_back({"t" + std::to_string(counts[i]), run(program, counts[i], sizes[i]),
                            static_cast<double>(sizes[i])});
    return recordings;
  }
  Learned(const Program& program, const std::vector<Rank>& counts, const std::vector<int64_t>& sizes = {})
      : series(record(program, counts, sizes), warnings) {}

  Warnings warnings;
  Series series;
  Model model{series.recordings(), series.sites(), crude_time};
};

void expect_same(const Trace& scaled, const Trace& real) {
  ASSERT_EQ(scaled.info().ranks, real.info().ranks);
  for (Rank rank = 0; rank < real.info().ranks; ++rank)
    ASSERT_EQ(actions_of(scaled, rank), actions_of(real, rank)) << "on rank " << rank;
}

void expect_scales(const Program& program, const std::vector<Rank>& counts, Rank ranks) {
  expect_same(*Learned(program, counts).model.scale({ranks}).trace, *run(program, ranks));
}

Rank side_of(const Job& run, int dimensions) { return std::lround(std::pow(run.ranks, 1.0 / dimensions)); }

// Open, with all 26 neighbours from one line, and a fixed mesh of `size` times 60 cells each way.
void cube(Job& run, int /*step*/) {
  Rank side = side_of(run, 3);
  int64_t cells = run.size * 60 / side;
  for (bool sends : {false, true})
    for (int i = 0; i < 27; ++i) {
      Rank peer = 0;
      int64_t bytes = 8;
      for (int stride = 1, ways = 1; ways < 27 && peer >= 0; stride *= side, ways *= 3) {
        int at = run.rank / stride % side + i / ways % 3 - 1;
        peer = at < 0 || at == side ? -1 : peer + at * stride;
        bytes *= i / ways % 3 == 1 ? cells : 1;
      }
      if (peer >= 0 && i != 13) sends ? run.send(2, peer, bytes) : run.irecv(1, peer, bytes);
    }
  run.wait_all(3);
  run.compute(static_cast<double>(cells * cells * cells));
  run.collective(4, Collective::allreduce, 8);
}

void ring(Job& run, int /*step*/) {
  run.compute(5000);
  for (Rank turn = 1; turn < run.ranks; ++turn)
    run.swap(1, (run.rank + 1) % run.ranks, (run.rank + run.ranks - 1) % run.ranks, 6400 / run.ranks);
}

void butterfly(Job& run, int /*step*/) {
  run.compute(1000);
  for (Rank bit = run.ranks / 2; bit > 0; bit /= 2)
    run.swap(1, run.rank ^ bit, run.rank ^ bit, 4096 * bit / run.ranks, bit);
}

TEST(Scale, InfersACubeFromItsPeers) { expect_scales(cube, {8, 27, 64}, 216); }
TEST(Scale, TellsTheOrderOfShortAxes) {
  auto box = [](Job& run, int /*step*/) {
    Grid grid{3, even_extents(run.ranks, 3)};
    std::swap(grid.extents[1], grid.extents[2]);
    for (bool sends : {false, true})
      for (Rank peer = 0; peer < run.ranks; ++peer) {
        Coordinates offset = grid.offset_between(run.rank, peer, 0);
        int64_t bytes = 4096 >> (4 * std::popcount(axes_of(offset)));
        if (peer != run.rank && reach_of({{offset, 1}}) == 1)
          sends ? run.send(2, peer, bytes) : run.irecv(1, peer, bytes);
      }
    run.wait_all(3);
  };
  expect_scales(box, {8, 18, 27}, 100);
}

TEST(Scale, JoinsInnerRanksThatOnlyMetTheEdges) {
  auto shift = [](Job& run, int /*step*/) {
    if (run.rank == 0) return run.send(1, 1, 8);
    if (run.rank == run.ranks - 1) return run.recv(2, run.rank - 1, 8);
    run.swap(3, run.rank + 1, run.rank - 1, 8);
  };
  expect_scales(shift, {2, 3}, 9);
}

TEST(Scale, LengthensARing) { expect_scales(ring, {4, 8, 16}, 50); }
TEST(Scale, HalvesTheStagesOfAButterfly) { expect_scales(butterfly, {4, 8, 16}, 128); }

TEST(Scale, KeepsEvenAndOddRanksApart) {
  auto line = [](Job& run, int step) {
    for (Rank peer : {run.rank - 1, run.rank + 1}) {
      if (peer < 0 || peer == run.ranks) continue;
      if (run.rank % 2 == 0) run.send(1, peer, 8, step);
      run.recv(2, peer, 8, step);
      if (run.rank % 2 == 1) run.send(3, peer, 8, step);
    }
  };
  expect_scales(line, {4, 8, 16}, 42);
}

TEST(Scale, GrowsTreesOfAnySize) {
  auto trees = [](Job& run, int /*step*/) {
    Rank bit = 1;
    for (; bit < run.ranks && (run.rank & bit) == 0; bit *= 2)
      if (run.rank + bit < run.ranks) run.irecv(1, run.rank + bit, 16);
    run.wait_all(2);
    if (run.rank > 0) run.send(3, run.rank - bit, 16);
    if (run.rank > 0) run.recv(4, (run.rank - 1) / 2, 8);
    for (Rank child : {2 * run.rank + 1, 2 * run.rank + 2})
      if (child < run.ranks) run.send(5, child, 8);
  };
  expect_scales(trees, {4, 8, 16}, 77);
}

TEST(Scale, GivesARootEveryRank) {
  auto root = [](Job& run, int /*step*/) {
    if (run.rank > 0) return run.send(1, 0, 8, run.rank);
    for (Rank peer = 1; peer < run.ranks; ++peer) run.recv(2, peer, 8, peer);
    run.compute(100.0 * run.ranks);
  };
  expect_scales(root, {3, 5, 9}, 100);
}

TEST(Scale, FindsRowsColumnsAndTheirRoots) {
  auto product = [](Job& run, int /*step*/) {
    Rank side = side_of(run, 2);
    for (Rank owner = 0; owner < side; ++owner) {
      run.collective(1, Collective::bcast, 14400 / run.ranks, owner,
                     run.group(run.rank / side * side, 1, side));
      run.collective(2, Collective::bcast, 8, owner, run.group(run.rank % side, side, side));
    }
    Rank mirror = run.rank % side * side + run.rank / side;
    if (mirror != run.rank) run.swap(3, mirror, mirror, 8);
  };
  expect_scales(product, {9, 16, 25}, 100);
}

TEST(Scale, FollowsTheProblemSize) {
  Learned learned(cube, {8, 27, 64, 27}, {1, 1, 1, 2});
  expect_same(*learned.model.scale({.ranks = 125, .size = 7}).trace, *run(cube, 125, 7));
  Learned weak(cube, {8, 27, 64}, {2, 3, 4});
  EXPECT_NO_THROW(weak.model.refuse_unseen_size({.ranks = 125, .size = 5}));
  EXPECT_THROW(weak.model.refuse_unseen_size({.ranks = 125, .size = 9}), Refusal);
}

TEST(Scale, LengthensTheMainLoopAndSkipsThroughIt) {
  Learned learned(cube, {8, 27, 64});
  Scaled scaled = learned.model.scale({.ranks = 125, .steps = {30}});
  expect_same(*scaled.trace, *run(cube, 125, 1, 30));
  EXPECT_THAT(*scaled.trace->loops_of(62), testing::Contains(Loop{55, 55, 29}));
  Warnings warnings;
  auto reader = scaled.trace->read_all(warnings);
  reader->skip(62, 30 * 55 - 1);
  Action action;
  ASSERT_TRUE(reader->next(62, action));
  EXPECT_EQ(action.kind, Kind::collective);
  ASSERT_TRUE(reader->next(62, action));
  EXPECT_EQ(action.kind, Kind::finalize);
}

TEST(Scale, MakesUnevenSizesAgree) {
  auto uneven = [](Job& run, int step) {
    auto bytes_from = [&](Rank rank) { return 1000 + (rank * 7 + step) % 4 * 10; };
    Rank left = (run.rank + run.ranks - 1) % run.ranks;
    run.irecv(1, left, bytes_from(left));
    run.send(2, (run.rank + 1) % run.ranks, bytes_from(run.rank));
    run.wait_all(3);
  };
  Learned learned(uneven, {4, 8, 16});
  Scaled scaled = learned.model.scale({40});
  EXPECT_THAT(actions_of(*scaled.trace, 20)[1], HasSubstr("MPI_Send 21 -2 1015 "));
  EXPECT_THAT(actions_of(*scaled.trace, 21)[0], HasSubstr("MPI_Irecv -2 20 0 1015 "));
}

TEST(Scale, OffersTheNearestCounts) {
  EXPECT_THAT([] { Learned(cube, {8, 27, 64}).model.scale({200}); },
              ThrowsMessage<Refusal>(HasSubstr("125 and 216")));
  EXPECT_THAT([] { Learned(butterfly, {4, 8, 16}).model.scale({1000}); },
              ThrowsMessage<Refusal>(HasSubstr("512 and 1024")));
}

TEST(Scale, CarriesOverIrregularPeersOnlyIfTheyAreCheap) {
  auto shuffled = [](int64_t bytes) {
    return [bytes](Job& run, int step) {
      std::vector<Rank> peers(run.ranks);
      std::iota(peers.begin(), peers.end(), 0);
      std::ranges::shuffle(peers, std::mt19937(step));
      run.swap(7, peers[run.rank], static_cast<Rank>(std::ranges::find(peers, run.rank) - peers.begin()),
               bytes);
      run.compute(10000);
      run.collective(8, Collective::barrier, 0);
    };
  };
  EXPECT_THAT([&] { Learned(shuffled(9000), {8, 16, 32}).model.scale({64}); },
              ThrowsMessage<Refusal>(HasSubstr("app.c:7")));
  Learned cheap(shuffled(10), {8, 16, 32});
  EXPECT_THAT(cheap.model.scale({64}).trace->info().provenance,
              testing::Contains(HasSubstr("app.c:7 follow no rule")));
}

TEST(Laws, KeepAFaceWhenOnlyItsOwnAxisIsDividedFurther) {
  std::vector<Sample> samples;
  for (auto [x, y] : {std::pair{2, 2}, {2, 4}, {4, 4}})
    samples.push_back({{{3, {4, y, x, 1}}}, (128.0 / x + 2) * (128.0 / y + 2)});
  Law face(samples, {.shared_along = 0b110});
  EXPECT_NEAR(face.anchored_at({{3, {8, 4, 4, 1}}}).value, 34 * 34, 1);
}

TEST(Laws, PreferThePlainestAndShowWhatIsInDoubt) {
  auto law_of = [](auto value, double noise) {
    std::vector<Sample> samples;
    for (Rank ranks : {8, 16, 32, 64}) samples.push_back({{{1, {ranks, 1, 1, 1}}}, value(ranks)});
    return Law(samples, {noise});
  };
  Setting far{{1, {4096, 1, 1, 1}}};
  EXPECT_NEAR(law_of([](double p) { return 3 + 4096 / p; }, 0.005).at(far).value, 4, 1e-6);
  EXPECT_EQ(law_of([](double p) { return 5 + std::log2(p); }, 0.005).growth(), "log p");
  EXPECT_TRUE(law_of([](double p) { return p == 32 ? 1.05 : 1; }, 0.05).is_constant());
  Estimate vague = law_of([](double p) { return 5 + std::log2(p); }, 0.05).at(far);
  EXPECT_LE(vague.low, 17.001);
  EXPECT_GT(vague.high, 1.2 * vague.low);
}

}  // namespace
}  // namespace ti::scale
