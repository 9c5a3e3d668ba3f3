#include "trace/text/reader.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "trace/text/clean_line.h"
#include "trace/text/interpreter.h"
#include "trace/validate.h"

namespace ti::text {
namespace {

constexpr char lost_type[] =
    "SimGrid wrote datatype code -1, and lost the size of a derived datatype; assumed 0 bytes, as SimGrid's "
    "replay does, so the time is too short";
constexpr char no_header[] =
    "key=value fields need the '# ticc-text' line that 'ti cat' prints first, in one file with all the ranks";
constexpr char no_finalize[] = "the rank has 'init' but no 'finalize', so the trace may be cut off";
constexpr char no_lines[] =
    "a rank has no line in the file, so the trace may be cut off; assumed that it does nothing";

bool has_unknown_size(const Action& action) {
  auto any = [&](const std::vector<int64_t> Lists::* counts) {
    return action.lists != nullptr &&
           std::ranges::any_of(action.lists->*counts, [](int64_t n) { return n != 0; });
  };
  return (action.send.type == &unknown_type && (action.send.count != 0 || any(&Lists::send_counts))) ||
         (action.recv.type == &unknown_type && (action.recv.count != 0 || any(&Lists::recv_counts)));
}

void prefetch_text(const RankState& state) {
  constexpr size_t cache_line = 64;
  for (size_t line = 0; line < 3; ++line)
    __builtin_prefetch(state.lines.window.unread().data() + line * cache_line);
}

class TextReader : public Reader {
 public:
  TextReader(Survey& survey, Rank first, Rank end, Warnings& warnings)
      : survey_(survey),
        warnings_(warnings),
        first_(first),
        states_(end - first),
        literal_(survey.layout().header().info.has_value()),
        clean_(survey.world()),
        parser_(survey.make_parser()),
        interpreter_(survey, warnings) {}

  bool next(Rank rank, Action& action) override {
    RankState& state = states_[rank - first_];
    if (&state != latest_) turn_to(state);
    return clean_.read(state, action) || read_general(rank, state, action);
  }

  void expect_soon(Rank rank) const override {
    __builtin_prefetch(&states_[rank - first_]);
    __builtin_prefetch(reinterpret_cast<const char*>(&states_[rank - first_]) + 64);
  }

  void expect_next(Rank rank) const override {
    const RankState& state = states_[rank - first_];
    prefetch_text(state);
    state.pending.prefetch();
  }

  double progress() const override {
    double done = 0;
    for (const RankState& state : states_) {
      const FileWindow& window = state.lines.window;
      if (state.ended)
        done += 1;
      else if (window.end_offset() > state.first_offset)
        done += static_cast<double>(window.offset() - state.first_offset) /
                static_cast<double>(window.end_offset() - state.first_offset);
    }
    return states_.empty() ? 1 : done / static_cast<double>(states_.size());
  }

 private:
  // With thousands of ranks, each is out of the cache when its turn comes. Turns mostly go up the ranks.
  void turn_to(const RankState& state) {
    latest_ = &state;
    prefetch_text(state);
    if (states_.data() + states_.size() - &state <= 2) return;
    const RankState& following = (&state)[1];
    prefetch_text(following);
    following.pending.prefetch();
    __builtin_prefetch(&(&state)[2]);
    __builtin_prefetch(&(&state)[2].lines.window);
  }

  [[gnu::noinline]] bool read_general(Rank rank, RankState& state, Action& action) {
    if (state.ended) return false;
    if (!state.opened) {
      state.lines = survey_.layout().lines_of(rank);
      state.first_offset = state.lines.window.offset();
      state.opened = true;
      CleanLineReader::prepare(state);
      return next(rank, action);
    }
    while (Line* line = read_line(state.lines, parser_, state.default_type)) {
      if (line->form->special == Special::location) {
        state.location = line->action.site;
        continue;
      }
      complete(*line, state);
      action = line->action;
      return true;
    }
    finish(state);
    return false;
  }

  void complete(Line& line, RankState& state) {
    Action& action = line.action;
    if (std::string why = why_invalid(action, state.lines.rank); !why.empty()) state.lines.fail(why);
    if (!literal_) {
      if (line.extended) state.lines.fail(no_header);
      for (const char* assumption : line.assumptions) interpreter_.warn(state, assumption);
      interpreter_.interpret(line, state);
    } else if (action.kind == Kind::wait_all || action.kind == Kind::wait || action.kind == Kind::finalize) {
      state.pending.clear();  // Only the fast path fills it.
    }
    if (has_unknown_size(action)) interpreter_.warn_of_loss(state, lost_type);
    if (action.kind == Kind::init && line.fields > 0) state.default_type = simgrid_datatype(double_code);
    state.initialized |= action.kind == Kind::init;
    state.finalized |= action.kind == Kind::finalize;
    if (state.location != nullptr && action.kind != Kind::compute && action.kind != Kind::sleep)
      place(action, state);
    state.last_line = action.line = state.lines.line;
    learn_dialect(line);
  }

  void place(Action& action, RankState& state) {
    const Site* location = std::exchange(state.location, nullptr);
    if (action.site == nullptr)
      action.site = location;
    else if (action.site->file.empty())
      action.site = survey_.definitions().intern(Site{action.site->call, location->file, location->line});
  }

  // After a line that depended on the dialect, so that this asks nothing new.
  void learn_dialect(const Line& line) {
    const Action& action = line.action;
    if (!clean_.tagged && (line.form->kind == Kind::send || line.form->kind == Kind::recv))
      clean_.tagged = parser_.tagging().tagged && !parser_.tagging().guessed;
    if (!clean_.waits_name_ranks && names_request(action) && !is_tag_only(key_named_by(action))) {
      Numbering numbering = survey_.numbering();
      clean_.waits_name_ranks = !numbering.process_ids && !numbering.guessed;
    }
  }

  void finish(RankState& state) {
    const Layout& layout = survey_.layout();
    if (state.last_line == 0) {
      std::string file = layout.file_of(state.lines.rank);
      if (!layout.is_one_file())
        throw InputError(file, 0, "the file has no actions, so the trace is incomplete");
      warnings_.add(no_lines, {.where = file, .concern = Concern::cut_off});
    }
    state.lines.line = state.last_line;
    if (state.initialized && !state.finalized) interpreter_.warn(state, no_finalize, Concern::cut_off);
    state = {.ended = true};
  }

  Survey& survey_;
  Warnings& warnings_;
  Rank first_;
  std::vector<RankState> states_;
  const RankState* latest_ = nullptr;
  bool literal_;  // The text of `ti cat`, in which nothing was lost.
  CleanLineReader clean_;
  LineParser parser_;
  Interpreter interpreter_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(Survey& survey, Rank first, Rank end, Warnings& warnings) {
  return std::make_unique<TextReader>(survey, first, end, warnings);
}

}  // namespace ti::text
