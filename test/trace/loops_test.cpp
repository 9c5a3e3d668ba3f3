#include "trace/loops.h"

#include <gmock/gmock.h>

#include <random>

namespace ti {
namespace {

using Hashes = std::vector<uint64_t>;

Hashes letters(const std::string& text) { return {text.begin(), text.end()}; }

std::string times(int turns, const std::string& body) {
  std::string text;
  while (turns-- > 0) text += body;
  return text;
}

std::vector<Loop> streamed(const Hashes& hashes, size_t longest_body) {
  LoopFinder finder(longest_body);
  for (uint64_t hash : hashes) finder.add(hash);
  return finder.finish();
}

TEST(Loops, AreOutermostAndInOrder) {
  Hashes hashes = letters("xy" + times(50, times(9, "abc") + "rr") + "z" + times(3, "de") + "d");
  std::vector<Loop> expected = {{2, 29, 50}, {1453, 2, 3}};
  EXPECT_EQ(find_loops(hashes), expected);
  for (size_t longest_body : {29, 30, 64, 1000}) EXPECT_EQ(streamed(hashes, longest_body), expected);
}

TEST(Loops, NeedNoActionThatIsAloneInTheBody) {
  EXPECT_THAT(find_loops(letters(times(7, "abacbcab"))), testing::ElementsAre(Loop{0, 8, 7}));
  EXPECT_THAT(find_loops(letters("abcacbabcbac")), testing::IsEmpty());
  EXPECT_THAT(find_loops({}), testing::IsEmpty());
}

TEST(Loops, RepeatTrulyAndCoverAPlantedOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    auto word = [&](size_t size) {
      std::string text;
      while (text.size() < size) text += static_cast<char>('a' + random() % 3);
      return text;
    };
    std::string body = word(1 + random() % 16);
    Hashes hashes = letters(word(random() % 200) + times(40, body) + word(random() % 200));
    uint64_t end = 0;
    uint64_t longest = 0;
    for (Loop loop : streamed(hashes, 16 << (round % 5))) {
      ASSERT_TRUE(loop.first >= end && loop.turns >= 2 && loop.end() <= hashes.size());
      for (uint64_t i = loop.first + loop.length; i < loop.end(); ++i)
        ASSERT_EQ(hashes[i], hashes[i - loop.length]);
      end = loop.end();
      longest = std::max(longest, end - loop.first);
    }
    EXPECT_GE(longest, 30 * body.size());
  }
}

TEST(Loops, ExactHashIgnoresOnlyTheLine) {
  Lists lists{.requests = {1}};
  EXPECT_EQ(exact_hash({.line = 3}), exact_hash({}));
  for (Action other : {Action{.request = 0}, Action{.send = {.tag = 1}}, Action{.recv = {.tag = 1}},
                       Action{.object_number = 1}, Action{.polls = 1}, Action{.seconds = 1},
                       Action{.amount = 1}, Action{.work = 1}, Action{.lists = &lists}}) {
    EXPECT_NE(exact_hash(other), exact_hash({}));
    EXPECT_EQ(call_hash(other), call_hash({}));
  }
}

}  // namespace
}  // namespace ti
