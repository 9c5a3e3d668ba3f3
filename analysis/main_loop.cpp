// Real steps differ: they poll, rebuild a mesh now and then, or print. So no exact repetition is looked for.
// A site includes its callers, and thus comes twice only in a loop. Sites whose spans from first to last
// overlap share one. Taking calls in pairs gives them some context also where a trace has no callers.
//
// Loops of different ranks that share a pair are one. The main loop is the last with at least half the weight
// of the heaviest, since in a short recording a loop of the set-up can rival it.

#include "analysis/main_loop.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/stats.h"

namespace ti {
namespace {

// A weight is roughly nanoseconds, where a flop and a byte each count as one.
constexpr double weight_of_a_call = 1000;
// Of a rank. Only sizes that keep changing, in a trace with no sites, give so many.
constexpr size_t most_pairs = 1 << 16;
constexpr size_t most_loops_of_a_rank = 8;

double length_of(const Action& action) { return action.amount + action.seconds * 1e9; }

uint64_t identity_of(const Action& call) {
  uint64_t hash = add_to_hash(call_hash(call), static_cast<uint64_t>(call.collective));
  bool has_place = call.site != nullptr && !call.site->file.empty();
  return has_place || call.kind != Kind::collective ? hash : add_to_hash(hash, call.send.count);
}

// What a rank does between two calls.
struct Gap {
  uint64_t action = 0;
  double length = 0;
};

struct Span {
  Gap before;
  Gap after;
  uint64_t first_call = 0;
  uint64_t count = 0;
  double weight = 0;

  uint64_t actions() const { return after.action - before.action; }
};

struct CallPair : Span {
  uint64_t key = 0;
  uint64_t second_call = 0;
  double longest_gap = 0;  // Between the two.
};

// Reads a few turns at both ends of each known loop, and lets the second stand for those between.
class LoopJumps {
 public:
  LoopJumps(const Trace& trace, Rank rank) : loops_(trace.loops_of(rank).value_or(std::vector<Loop>())) {
    std::erase_if(loops_, [](const Loop& loop) { return loop.turns <= turns_read; });
  }

  // How many actions to skip before this one.
  uint64_t before(uint64_t action) {
    if (next_ == loops_.size() || action != loops_[next_].first + 2 * loops_[next_].length) return 0;
    const Loop& loop = loops_[next_++];
    return (loop.turns - turns_read) * loop.length;
  }
  int64_t times(uint64_t action) const {
    if (next_ == loops_.size() || action < loops_[next_].first + loops_[next_].length) return 1;
    return static_cast<int64_t>(1 + loops_[next_].turns - turns_read);
  }

 private:
  static constexpr uint64_t turns_read = 4;

  std::vector<Loop> loops_;
  size_t next_ = 0;
};

// Those that come more than once, by their beginning.
std::vector<CallPair> read_repeated_pairs(Reader& reader, Rank rank, LoopJumps jumps,
                                          const TimesOfAction& times_of) {
  std::vector<CallPair> pairs;
  tsl::robin_map<uint64_t, size_t> positions;
  std::optional<uint64_t> last_call;
  std::optional<size_t> last_pair;
  Gap earlier;
  Gap gap;
  Action action;
  for (uint64_t index = 0;; ++index) {
    if (uint64_t skipped = jumps.before(index)) {
      reader.skip(rank, skipped);
      index += skipped;
    }
    if (!reader.next(rank, action)) break;
    if (!is_call(action)) {
      gap.length += length_of(action);
      if (last_pair) pairs[*last_pair].after = gap;
      continue;
    }
    uint64_t call = identity_of(action);
    uint64_t key = add_to_hash(add_to_hash(0, last_call.value_or(0)), call);
    last_pair.reset();
    if (last_call && (pairs.size() < most_pairs || positions.contains(key))) {
      auto [entry, is_new] = positions.try_emplace(key, pairs.size());
      if (is_new) pairs.push_back({{.before = earlier, .first_call = *last_call}, key, call});
      CallPair& pair = pairs[*(last_pair = entry->second)];
      int64_t times = times_of ? times_of(rank, index) : jumps.times(index);
      pair.count += times;
      pair.after = {index + 1};
      pair.weight += static_cast<double>(times) *
                     (gap.length + weight_of_a_call + static_cast<double>(bytes_of(action, rank)));
      pair.longest_gap = std::max(pair.longest_gap, gap.length);
    }
    last_call = call;
    earlier = std::exchange(gap, {index + 1});
  }
  std::erase_if(pairs, [](const CallPair& pair) { return pair.count < 2; });
  return pairs;
}

class LoopSurvey {
 public:
  void add_rank(Rank rank, std::span<const CallPair> pairs) {
    std::vector<RankLoop> own;
    while (!pairs.empty()) {
      size_t size = 1;
      for (uint64_t end = pairs[0].after.action; size < pairs.size() && pairs[size].before.action < end;)
        end = std::max(end, pairs[size++].after.action);
      own.push_back(make_loop(rank, pairs.first(size)));
      pairs = pairs.subspan(size);
    }
    std::ranges::sort(own, {},
                      [](const RankLoop& loop) { return std::pair(-loop.weight, loop.cuts[0].action); });
    own.resize(std::min(own.size(), most_loops_of_a_rank));
    loops_.insert(loops_.end(), own.begin(), own.end());
  }

  std::optional<MainLoop> conclude(Rank ranks) {
    if (loops_.empty()) return std::nullopt;
    uint64_t chosen = choose();
    MainLoop main{std::vector<MainLoop::Cuts>(ranks)};
    // A rank that takes no part in it has its own heaviest loop, which comes first.
    std::vector<const RankLoop*> best(ranks);
    for (const RankLoop& loop : loops_) {
      const RankLoop*& known = best[loop.rank];
      if (known != nullptr && (root_of(known->key) == chosen || root_of(loop.key) != chosen)) continue;
      known = &loop;
      main.ranks[loop.rank] = loop.cuts;
      if (root_of(loop.key) == chosen && (main.turns == 0 || loop.turns < main.turns))
        main.turns = loop.turns;
    }
    return main;
  }

 private:
  struct RankLoop {
    Rank rank = 0;
    uint64_t key = 0;  // Of any of its pairs.
    MainLoop::Cuts cuts;
    double weight = 0;
    uint64_t turns = 0;
  };

  uint64_t root_of(uint64_t key) {
    while (true) {
      auto parent = parents_.find(key);
      if (parent == parents_.end()) return key;
      if (auto above = parents_.find(parent->second); above != parents_.end()) parent.value() = above->second;
      key = parent->second;
    }
  }

  // The gap from one turn to the next is also there before the first call or after the last, or split between
  // them. What they hold beyond it is the set-up's, and the end's.
  RankLoop make_loop(Rank rank, std::span<const CallPair> pairs) {
    Span all = pairs[0];
    all.after = std::ranges::max(pairs, {}, [](const CallPair& pair) { return pair.after.action; }).after;
    RankLoop loop{.rank = rank, .key = pairs[0].key, .turns = all.count};
    double between_turns = 0;
    for (const CallPair& pair : pairs) {
      loop.weight += pair.weight;
      if (pair.actions() >= all.actions() / 2) loop.turns = std::min(loop.turns, pair.count);
      if (pair.second_call == all.first_call) between_turns = std::max(between_turns, pair.longest_gap);
      if (uint64_t root = root_of(pair.key), first = root_of(loop.key); root != first) parents_[root] = first;
    }
    double head = std::min(all.before.length, between_turns);
    loop.cuts = {Cut{all.before.action, all.before.length - head},
                 Cut{all.after.action, between_turns - head}};
    return loop;
  }

  uint64_t choose() {
    struct Total {
      double weight = 0;
      double ends = 0;
      double loops = 0;
    };
    std::map<uint64_t, Total> totals;
    double heaviest = 0;
    for (const RankLoop& loop : loops_) {
      Total& total = totals[root_of(loop.key)];
      total = {total.weight + loop.weight, total.ends + static_cast<double>(loop.cuts[1].action),
               total.loops + 1};
      heaviest = std::max(heaviest, total.weight);
    }
    auto order = [&](const auto& entry) {
      const Total& total = entry.second;
      return std::tuple(total.weight >= heaviest / 2, total.ends / total.loops, total.weight);
    };
    return std::ranges::max_element(totals, {}, order)->first;
  }

  std::vector<RankLoop> loops_;
  tsl::robin_map<uint64_t, uint64_t> parents_;  // Joins the pairs of one loop.
};

}  // namespace

std::optional<MainLoop> find_main_loop(const Trace& trace, const TimesOfAction& times_of) {
  Warnings repeated;
  std::unique_ptr<Reader> reader = trace.read_all(repeated);
  LoopSurvey survey;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank)
    survey.add_rank(rank, read_repeated_pairs(*reader, rank, LoopJumps(trace, rank), times_of));
  return survey.conclude(trace.info().ranks);
}

std::optional<double> PartCursor::advance(const Action& action) {
  if (part_ == end_part || actions_++ < cuts_[part_].action) return std::nullopt;
  double& into = cuts_[part_].into;
  double length = is_call(action) ? INFINITY : length_of(action);
  if (length <= into) {
    into -= length;
    return std::nullopt;
  }
  ++part_;
  return into / length;
}

uint64_t PartCursor::skip(uint64_t most) {
  if (part_ == end_part) return most;
  uint64_t plain = std::min(most, cuts_[part_].action - std::min(actions_, cuts_[part_].action));
  actions_ += plain;
  return plain;
}

}  // namespace ti
