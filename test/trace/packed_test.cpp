#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "test/trace/memory_trace.h"
#include "trace/packed/pack_writer.h"

namespace ti {
namespace {

struct PackedCopy {
  explicit PackedCopy(const Trace& original) {
    Warnings warnings;
    PackWriter writer(path, original.info());
    auto reader = original.read_all(warnings);
    for (Rank rank = 0; rank < original.info().ranks; ++rank) writer.copy_rank(original, *reader, rank);
    size = writer.finish(warnings);
    trace = open_trace(path);
  }
  ~PackedCopy() { close(descriptor); }

  int descriptor = memfd_create("trace", 0);
  std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  uint64_t size = 0;
  std::unique_ptr<Trace> trace;
};

// With the communicator by its id, and no other definition.
uint64_t portable_hash(Action action) {
  uint64_t id = action.comm->id();
  action.comm = nullptr;
  action.send.type = action.recv.type = nullptr;
  return add_to_hash(exact_hash(action), id);
}

TEST(Packed, KeepsEveryActionOfLoopsAndSkipsToAnyOfThem) {
  std::mt19937 random(1);
  const std::vector<Communicator> halves = {{7, {2, 0}, 2}, {9, {1, 3}, 2}};
  for (int round = 0; round < 20; ++round) {
    MemoryTrace original(4);
    for (Rank rank = 0; rank < 4; ++rank)
      for (int part = 0; part < 5; ++part) {
        std::vector<Action> body(1 + random() % 90);
        for (Action& action : body) {
          auto peer = static_cast<Rank>(random() % 2);
          action = {
              .kind = Kind::send, .send = {peer, 0, 8}, .comm = random() % 2 ? &halves[rank % 2] : nullptr};
          if (random() % 2)
            action = {.kind = Kind::compute, .amount = static_cast<double>(random() % 999) / 2};
          if (random() % 9 == 0)
            action = {.kind = Kind::collective,
                      .collective = Collective::neighbor,
                      .lists = original.keep({.send_counts = {1, 2}, .destinations = {peer, proc_null}})};
        }
        bool is_noisy = random() % 2;
        for (uint64_t turns = 1 + random() % 9; turns > 0; --turns)
          for (Action action : body) {
            if (is_noisy && action.kind == Kind::compute) action.work = random();
            original.add(rank, action);
          }
      }
    PackedCopy packed(original);
    Warnings warnings;
    auto reader = packed.trace->read_all(warnings);
    for (Rank rank = 0; rank < 4; ++rank) {
      const std::vector<Action>& expected = original.actions[rank];
      Action action;
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(reader->next(rank, action));
        ASSERT_EQ(portable_hash(action), portable_hash(expected[i]));
        size_t skipped = round % 2 == 0 ? 0 : random() % 200;
        reader->skip(rank, skipped);
        i += skipped;
      }
      EXPECT_FALSE(reader->next(rank, action));
    }
  }
}

TEST(Packed, KnowsALoopThatIsLongerThanTheFindersWindow) {
  MemoryTrace original(1);
  original.add(0, {.kind = Kind::init});
  for (int i = 0; i < 300'001; ++i) original.add(0, {.kind = Kind::compute, .amount = 1.0 + i % 3});
  PackedCopy packed(original);
  EXPECT_THAT(packed.trace->loops_of(0), testing::Optional(testing::ElementsAre(Loop{1, 3, 100'000})));
  EXPECT_LT(packed.size, 300);
}

TEST(Packed, StoresRanksThatDifferByTheirPositionOnce) {
  auto size_of_grid = [](Rank side) {
    MemoryTrace original(side * side);
    std::vector<Rank> reversed;
    for (Rank rank = side * side; rank-- > 0;) reversed.push_back(rank);
    Communicator grid(1, reversed, side * side);
    for (Rank rank = 0; rank < side * side; ++rank) {
      Rank at = grid.position_of(rank);
      for (Rank peer : {at / side * side + (at + 1) % side, (at + side) % (side * side)})
        original.add(rank, {.kind = Kind::send, .send = {peer, 0, 8}, .comm = &grid});
    }
    return PackedCopy(original).size;
  };
  EXPECT_LT(size_of_grid(100), size_of_grid(5) + 30);
}

}  // namespace
}  // namespace ti
