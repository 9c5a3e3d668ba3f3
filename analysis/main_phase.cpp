#include "analysis/main_phase.h"

#include <algorithm>
#include <utility>

#include "analysis/main_loop.h"
#include "support/error.h"

namespace ti {
namespace {

// What is left of compute or sleep, once `share` of it is taken off.
Action split_off(Action& action, double share) {
  Action rest = action;
  action.amount *= share;
  action.seconds *= share;
  action.uncounted *= share;
  action.work = static_cast<uint64_t>(static_cast<double>(action.work) * share);
  rest.amount -= action.amount;
  rest.seconds -= action.seconds;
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

std::string name_of_phase(int32_t level) {
  return level == main_phase ? "main" : level == end_phase ? "end" : std::to_string(level);
}

std::unique_ptr<Trace> with_main_phase(std::unique_ptr<Trace> trace) {
  std::optional<MainLoop> loop = find_main_loop(*trace);
  if (!loop) throw InputError("--phase main: the trace has no loop, since no rank repeats any two calls");
  return std::make_unique<MarkedTrace>(std::move(trace), std::move(*loop));
}

}  // namespace ti
