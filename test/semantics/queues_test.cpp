// The match queue and the requests against plain lists, at lengths on both sides of where they turn into
// indexes.
#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "semantics/matching.h"
#include "semantics/requests.h"

namespace ti::semantics {
namespace {

using List = std::vector<Pending*>;

template <class Wanted>
Pending* take_first(List& list, Wanted wanted) {
  auto found = std::ranges::find_if(list, [&](const Pending* item) { return wanted(*item); });
  if (found == list.end()) return nullptr;
  Pending* item = *found;
  list.erase(found);
  return item;
}

// Long stretches in which a queue mostly grows, and mostly shrinks.
bool grows(std::mt19937& random, int step) { return random() % 10 < (step / 400 % 2 == 0 ? 8U : 1U); }

TEST(MatchQueue, GivesTheOldestThatMatches) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    bool holds_receives = seed % 2 == 0;
    auto envelope = [&](bool of_receive) {
      return Envelope{
          random() % 2, of_receive && random() % 6 == 0 ? any_source : static_cast<Rank>(random() % 12),
          of_receive && random() % 6 == 0 ? any_tag : static_cast<int32_t>(random() % (1 + seed))};
    };
    std::deque<Pending> items;
    MatchQueue<Pending> queue;
    List plain;
    for (int step = 0; step < 2000; ++step) {
      if (grows(random, step)) {
        plain.push_back(&items.emplace_back(Pending{envelope(holds_receives)}));
        queue.push(plain.back());
        continue;
      }
      Envelope wanted = envelope(!holds_receives);
      Pending* oldest = take_first(plain, [&](const Pending& item) { return matches(item, wanted); });
      ASSERT_EQ(queue.find(wanted), oldest) << "seed " << seed;
      ASSERT_EQ(queue.take(wanted), oldest) << "seed " << seed;
      ASSERT_EQ(queue.holds_wildcard(), std::ranges::any_of(plain, &Envelope::has_wildcard));
    }
    EXPECT_EQ(queue.take_all(), plain);
  }
}

List taken(Requests<Pending>& requests, const Selection& selection) {
  List items;
  requests.take(selection, [&](Pending* item) { items.push_back(item); });
  return items;
}

TEST(Requests, AKeyMeansItsOldest) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    auto key = [&] {
      return RequestKey{static_cast<Rank>(random() % 8) - 1, 0, static_cast<int32_t>(random() % (1 + seed))};
    };
    std::deque<Pending> items;
    Requests<Pending> requests;
    List plain;
    for (int step = 0; step < 2000; ++step) {
      RequestKey named = key();
      if (grows(random, step)) {
        plain.push_back(&items.emplace_back(Pending{{0, named.source, named.tag}}));
        ASSERT_EQ(requests.keep(plain.back(), no_request), nullptr);
        continue;
      }
      bool newest = seed % 3 == 0 && random() % 8 == 0;
      Pending* meant = take_first(
          plain, [&](const Pending& item) { return newest ? &item == plain.back() : item.key() == named; });
      ASSERT_EQ(taken(requests, {newest ? Which::newest : Which::keyed, no_request, named}),
                meant != nullptr ? List{meant} : List())
          << "seed " << seed;
    }
    EXPECT_EQ(taken(requests, {Which::all}), plain);
  }
}

TEST(Requests, ARankEndsWithTheLastOfEachKey) {
  Pending first{{0, 1, 5}}, other{{0, 2, 5}}, last{{0, 1, 5}}, numbered{{0, 3, 5}}, again{{0, 3, 5}};
  Requests<Pending> requests;
  for (Pending* item : {&first, &other, &last}) EXPECT_EQ(requests.keep(item, no_request), nullptr);
  EXPECT_EQ(requests.keep(&numbered, 4), nullptr);
  EXPECT_EQ(requests.keep(&again, 4), &numbered);
  EXPECT_EQ(taken(requests, {Which::last_of_each_key}), (List{&last, &other}));
  EXPECT_EQ(taken(requests, {Which::all}), (List{&first, &again}));
}

}  // namespace
}  // namespace ti::semantics
