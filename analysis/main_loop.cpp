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
#include "support/error.h"

namespace ti {
namespace {

// A weight is roughly nanoseconds, where a flop and a byte each count as one.
constexpr double weight_of_a_call = 1000;
// Of a rank. Only sizes that keep changing, in a trace with no sites, give so many.
constexpr size_t most_pairs = 1 << 16;
constexpr size_t most_loops_of_a_rank = 8;

double length_of(const Action& action) { return action.amount * (action.kind == Kind::sleep ? 1e9 : 1); }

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

// What is left of compute or sleep, once `share` of it is taken off.
Action split_off(Action& action, double share) {
  Action rest = action;
  action.amount *= share;
  action.uncounted *= share;
  action.work = static_cast<uint64_t>(static_cast<double>(action.work) * share);
  rest.amount -= action.amount;
  rest.uncounted -= action.uncounted;
  rest.work -= std::min(rest.work, action.work);
  return rest;
}

class MarkingReader final : public Reader {
 public:
  MarkingReader(std::unique_ptr<Reader> reader, std::span<const MainLoop::Cuts> cuts, Rank first)
      : reader_(std::move(reader)), first_(first) {
    for (const MainLoop::Cuts& own : cuts) ranks_.push_back({PartCursor(own)});
  }

  bool next(Rank rank, Action& action) override {
    RankState& state = ranks_[rank - first_];
    if (state.held != nullptr) return release(state, action);
    if (!reader_->next(rank, action)) return false;
    if (action.kind == Kind::phase) action = {.kind = Kind::local, .line = action.line, .site = action.site};
    std::optional<double> share = state.cursor.advance(action);
    if (!share) return true;
    state.held = std::make_unique<Held>(Held{*share > 0 ? split_off(action, *share) : action});
    if (action.lists != nullptr) state.held->action.lists = &(state.held->lists = *action.lists);
    return *share > 0 || release(state, action);
  }
  void skip(Rank rank, uint64_t actions) override {
    RankState& state = ranks_[rank - first_];
    for (Action action; actions > 0;) {
      uint64_t plain = state.held == nullptr ? state.cursor.skip(actions) : 0;
      reader_->skip(rank, plain);
      if (plain == 0 && !next(rank, action)) return;
      actions -= std::max<uint64_t>(plain, 1);
    }
  }
  void expect_soon(Rank rank) const override { reader_->expect_soon(rank); }
  void expect_next(Rank rank) const override { reader_->expect_next(rank); }
  double progress() const override { return reader_->progress(); }

 private:
  // What follows a mark.
  struct Held {
    Action action;
    Lists lists;
    bool is_marked = false;
  };
  struct RankState {
    PartCursor cursor;
    std::unique_ptr<Held> held;
  };

  bool release(RankState& state, Action& action) {
    static const Site begin{"the steps"};
    static const Site end{"the end of the steps"};
    bool begins = state.cursor.part() == steps_part;
    if (std::exchange(state.held->is_marked, true))
      action = (released_ = std::move(state.held))->action;
    else
      action = {.kind = Kind::phase,
                .flags = flag::continued,
                .level = begins ? main_phase : end_phase,
                .site = begins ? &begin : &end};
    return true;
  }

  std::unique_ptr<Reader> reader_;
  Rank first_;
  std::vector<RankState> ranks_;
  std::unique_ptr<Held> released_;
};

// Where `added` actions come in at number `action`. The turn that holds it is no longer like the others.
void make_room(std::vector<Loop>& loops, uint64_t action, uint64_t added) {
  std::vector<Loop> parts;
  for (const Loop& loop : loops) {
    uint64_t before = action < loop.first ? 0 : std::min(loop.turns, (action - loop.first) / loop.length);
    uint64_t passed = action < loop.first ? 0 : std::min(loop.turns, before + 1);
    parts.push_back({loop.first, loop.length, before});
    parts.push_back({loop.first + passed * loop.length + added, loop.length, loop.turns - passed});
  }
  std::erase_if(parts, [](const Loop& loop) { return loop.turns < 2; });
  loops = std::move(parts);
}

class MarkedTrace final : public Trace {
 public:
  MarkedTrace(std::unique_ptr<Trace> trace, MainLoop loop)
      : trace_(std::move(trace)), loop_(std::move(loop)) {}

  const TraceInfo& info() const override { return trace_->info(); }
  std::string file_of(Rank rank) const override { return trace_->file_of(rank); }
  std::unique_ptr<Reader> read(Rank first, Rank end, Warnings& warnings) const override {
    return std::make_unique<MarkingReader>(trace_->read(first, end, warnings),
                                           std::span(loop_.ranks).subspan(first, end - first), first);
  }

  std::optional<std::vector<Loop>> loops_of(Rank rank) const override {
    std::optional<std::vector<Loop>> loops = trace_->loops_of(rank);
    if (!loops) return loops;
    Warnings repeated;
    std::unique_ptr<Reader> reader = trace_->read(rank, rank + 1, repeated);
    PartCursor cursor(loop_.ranks[rank]);
    Action action;
    for (uint64_t index = 0; cursor.part() != end_part; ++index) {
      uint64_t plain = cursor.skip(UINT64_MAX);
      reader->skip(rank, plain);
      if (!reader->next(rank, action)) break;
      index += plain;
      if (std::optional<double> share = cursor.advance(action)) {
        uint64_t added = *share > 0 ? 2 : 1;
        make_room(*loops, index, added);
        index += added;
      }
    }
    return loops;
  }

 private:
  std::unique_ptr<Trace> trace_;
  MainLoop loop_;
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

std::string name_of_phase(int32_t level) {
  return level == main_phase ? "main" : level == end_phase ? "end" : std::to_string(level);
}

std::unique_ptr<Trace> with_main_phase(std::unique_ptr<Trace> trace) {
  std::optional<MainLoop> loop = find_main_loop(*trace);
  if (!loop) throw InputError("--phase main: the trace has no loop, since no rank repeats any two calls");
  return std::make_unique<MarkedTrace>(std::move(trace), std::move(*loop));
}

}  // namespace ti
