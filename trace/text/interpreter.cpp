// SimGrid's text leaves out which requests a call ended, who a wildcard matched, and which window or
// persistent request a call used. Some of that can be had from other lines: a request that a later wait
// names was still pending, and a receive to which nothing is sent was from MPI_PROC_NULL.
//
// Two rules bound the guessing. A trace that SimGrid 3.32 replays keeps SimGrid's meaning, so that old
// results stand. And where a guess is needed, it is the one that waits for less, so that it cannot make a
// correct program seem to deadlock.

#include "trace/text/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ti::text {
namespace {

constexpr char lost_match[] =
    "SimGrid wrote source -333, and lost which rank an MPI_ANY_SOURCE receive matched; assumed that it takes "
    "the first message to come";
constexpr char lost_null[] =
    "SimGrid wrote source -333 for both MPI_ANY_SOURCE and MPI_PROC_NULL; assumed MPI_PROC_NULL, as no "
    "message is sent for this receive";
constexpr char lost_either[] =
    "SimGrid wrote source -333 for both MPI_ANY_SOURCE and MPI_PROC_NULL, and this rank has some of each "
    "with one tag; write -555 for any source and -666 for none";
constexpr char lost_start[] =
    "'Start' lost the direction and source of a persistent request; assumed a receive where it names its own "
    "rank, from the source of the wait that ends it, or else from any";
constexpr char lost_startall[] =
    "'Startall' lost everything about its persistent requests; their messages are left out, so the time is "
    "too short";
constexpr char lost_window[] =
    "SimGrid lost the window of one-sided (RMA) calls such as 'Put' and 'Win_fence'; assumed one window over "
    "all ranks";
constexpr char lost_target[] =
    "SimGrid lost the targets of one-sided (RMA) locks, flushes and groups; assumed that opening an epoch is "
    "free, and that closing one waits for all the rank's operations";
constexpr char lost_waitall[] =
    "'waitall' lost which requests it ended; assumed all that were pending, but for those that a later wait "
    "or test names";
constexpr char short_waitall[] =
    "'waitall' is for fewer requests than are pending, and lost which; assumed all of them, as SimGrid does";
constexpr char lost_waitany[] =
    "'waitAny' lost which request it ended; assumed that it takes no time until there has been one for each "
    "pending request, and then waits for them all";
constexpr char lost_tests[] =
    "'testall', 'testany' and 'testsome' lost which requests they ended; assumed none, except that the last "
    "of a loop waits for those that nothing else does";
constexpr char misnamed_wildcard[] =
    "a wait or test for source -555 finds no request in SimGrid, and so does nothing here either; write -556 "
    "to name a receive from any source";
constexpr char already_ended[] = "a wait or test names no pending request; it does nothing, as in SimGrid";
constexpr char guessed_ranks[] =
    "no line shows whether waits name ranks or process ids; read as ranks, as SimGrid has since 3.29; "
    "--dialect pid-waits reads process ids";

void make_poll(Action& action) { action = {.kind = Kind::poll, .polls = 1}; }

void set_key(Action& action, const RequestKey& key) {
  action.recv.peer = key.source;
  action.send.peer = key.destination;
  action.send.tag = key.tag;
}

// Ends the request, and gives its number.
int32_t end_numbered(RankState& state, std::vector<RankState::Numbered>::iterator request) {
  RankState::Numbered ended = *request;
  state.rare().numbered.erase(request);
  state.rare().free_numbers.push_back(ended.number);
  state.pending.remove(tag_only_key(ended.tag));
  return ended.number;
}

auto oldest_numbered(RankState& state, int32_t tag) {
  auto& numbered = state.rare().numbered;
  return std::find_if(numbered.begin(), numbered.end(),
                      [&](const auto& request) { return request.tag == tag; });
}

}  // namespace

void Interpreter::warn(const RankState& state, const std::string& message, Concern concern) {
  const RankLines& lines = state.lines;
  uint64_t order =
      survey_.layout().is_one_file() ? lines.line : static_cast<uint64_t>(lines.rank) << 40 | lines.line;
  warnings_.add(message, {lines.where(), 1, order, concern});
}

void Interpreter::interpret(Line& line, RankState& state) {
  Action& action = line.action;
  switch (line.form->special) {
    case Special::start: recover_start(action, state); break;
    case Special::start_all:
      warn_of_loss(state, lost_startall);
      state.rare().lost_requests = true;
      break;
    case Special::wait_any: wait_any(action, state); break;
    case Special::test_many: test_many(action, state); break;
    default: break;
  }
  switch (line.form->kind) {
    case Kind::recv:
    case Kind::sendrecv: recover_source(line, state); break;
    case Kind::wait_key:
    case Kind::test_key: wait_or_test(line, state); break;
    case Kind::wait_all: wait_all(line, state); break;
    case Kind::rma: warn_of_loss(state, lost_window); break;
    case Kind::epoch: recover_epoch(action, state); break;
    default: break;
  }
  if (action.has(flag::nonblocking)) post(line, action, state);
  if (!line.form->call.empty()) name_call(action, line.form->call);
}

void Interpreter::name_call(Action& action, std::string_view call) {
  action.site = survey_.definitions().intern(Site{.call = std::string(call)});
}

void Interpreter::recover_source(Line& line, const RankState& state) {
  if (!line.lost_source) return;
  Action& action = line.action;
  LostSource source = survey_.lost_source(state.lines.rank, action.recv.tag);
  if (source == LostSource::either) state.lines.fail(lost_either);
  if (source == LostSource::wildcard) return warn_of_loss(state, lost_match);
  warn(state, lost_null);
  action.recv.peer = proc_null;
  action.flags &= ~flag::any_source;
}

void Interpreter::recover_start(Action& action, RankState& state) {
  warn_of_loss(state, lost_start);
  if (action.kind != Kind::recv) return;
  if (auto source = lookahead_.source_of_started(action.recv.tag, state.pending.counts(), state.lines)) {
    action.recv.peer = *source;
    action.flags &= ~flag::any_source;
  }
}

void Interpreter::recover_epoch(Action& action, const RankState& state) {
  warn_of_loss(state, lost_window);
  if (action.epoch == Epoch::fence || action.send.peer != proc_null) return;
  warn_of_loss(state, lost_target);
  using enum Epoch;
  if (action.epoch == complete || action.epoch == unlock) action.epoch = flush;
  if (action.epoch == flush || action.epoch == flush_local)
    action.send.peer = any_source;
  else
    action = {.kind = Kind::local};
}

void Interpreter::post(const Line& line, Action& action, RankState& state) {
  RequestKey key = key_posted_by(action, state.lines.rank);
  state.pending.add(key);
  if (line.form->wait_tag == 0) return;
  RankState::Rare& rare = state.rare();
  if (rare.free_numbers.empty()) rare.free_numbers.push_back(static_cast<int32_t>(rare.numbered.size()));
  action.request = rare.free_numbers.back();
  rare.free_numbers.pop_back();
  rare.numbered.push_back({key.tag, action.request});
}

void Interpreter::wait_or_test(Line& line, RankState& state) {
  Action& action = line.action;
  bool waits = action.kind == Kind::wait_key;
  if (!waits) ++state.rare().tests;
  if (action.has(flag::newest)) {
    if (waits && !state.pending.remove_newest()) warn(state, already_ended);
    return;
  }
  state.named_requests = true;
  RequestKey key = key_named_by(action);
  if (is_tag_only(key)) return wait_or_test_numbered(action, state);
  Numbering numbering = survey_.numbering();
  if (numbering.guessed) warn(state, guessed_ranks);
  if (numbering.process_ids) key = from_process_ids(key);
  if (line.misnamed_wildcard) {
    if (survey_.simgrid_replays()) return warn(state, misnamed_wildcard);
    key.source = any_source;
  }
  if (line.lost_source && !state.pending.contains(key)) key.source = proc_null;
  RequestKey written = key_named_by(action);
  set_key(action, key);
  if (waits ? state.pending.remove(key) : state.pending.contains(key)) return;
  if (waits && key.destination != proc_null && key.source != proc_null && !state.rare().lost_requests &&
      !was_posted(key, state))
    state.lines.fail(fmt::format(
        "this wait matches nothing: no earlier isend or irecv of rank {} is from {} to {} with tag {}{}",
        state.lines.rank, written.source, written.destination, written.tag,
        numbering.process_ids ? ", in process ids, which this trace's other waits name" : ""));
  warn(state, already_ended);
}

bool Interpreter::was_posted(const RequestKey& key, RankState& state) {
  std::optional<KeyCounts>& first_posted = state.rare().first_posted;
  if (!first_posted) {
    first_posted.emplace();
    LineParser parser = survey_.make_parser();
    RankLines lines = survey_.layout().lines_of(state.lines.rank);
    while (const Line* line = read_line(lines, parser))
      if (line->action.has(flag::nonblocking))
        first_posted->try_emplace(key_posted_by(line->action, lines.rank), lines.line);
  }
  auto posted = [&](Rank source) {
    auto found = first_posted->find({source, key.destination, key.tag});
    return found != first_posted->end() && found->second < state.lines.line;
  };
  return posted(key.source) || posted(any_source);
}

// A test did not end its request if a later line names it again.
void Interpreter::wait_or_test_numbered(Action& action, RankState& state) {
  auto& numbered = state.rare().numbered;
  RequestKey key = key_named_by(action);
  bool tests = action.kind == Kind::test_key;
  if (tests) name_call(action, "MPI_Test");
  const Site* site = action.site;
  // Tags differ between versions of SimGrid, and between MPI_Ialltoallv and MPI_Ialltoallw.
  auto request = oldest_numbered(state, key.tag);
  if (request == numbered.end()) request = numbered.begin();
  if (request == numbered.end()) {
    if (state.rare().free_numbers.empty() && !tests)
      state.lines.fail(
          "this wait matches nothing: its negative tag names a nonblocking collective, and the rank has "
          "started none");
    set_key(action, key);
    warn(state, already_ended);
  } else if (tests && !lookahead_.fate_of({{key, 1}}, state.lines).named.empty()) {
    make_poll(action);
  } else {
    action = {.kind = Kind::wait,
              .flags = tests ? flag::timing_dependent : uint16_t{0},
              .request = end_numbered(state, request)};
  }
  action.site = site;
}

void Interpreter::wait_all(Line& line, RankState& state) {
  uint64_t maybe_ended = state.rare_state != nullptr ? state.rare().waitany_calls + state.rare().tests : 0;
  KeyCounts kept;
  bool ends_all = state.has_only_plain_waitalls() ||
                  (!state.named_requests && std::cmp_equal(line.listed, state.pending.size()) &&
                   !Lookahead::names_request_soon(state.lines));
  if (!ends_all) kept = lookahead_.fate_of(state.pending.counts(), state.lines).named;
  if (!kept.empty() && survey_.simgrid_replays()) kept.clear();
  if (!kept.empty()) warn_of_loss(state, lost_waitall);
  if (state.pending.size() > 0) state.waitall_ends_all = kept.empty();
  uint64_t ended = end_all_but(kept, line.action, state);
  if (line.listed >= 0 && ended > line.listed + maybe_ended) warn_of_loss(state, short_waitall);
}

void Interpreter::wait_any(Action& action, RankState& state) {
  warn_of_loss(state, lost_waitany);
  if (++state.rare().waitany_calls >= state.pending.size()) end_all_but({}, action, state);
}

void Interpreter::test_many(Action& action, RankState& state) {
  warn_of_loss(state, lost_tests);
  make_poll(action);
  if (state.pending.size() == 0 || lookahead_.goes_on_polling(state.lines)) return;
  Lookahead::Fate fate = lookahead_.fate_of(state.pending.counts(), state.lines);
  if (fate.waitall_follows) return;
  end_all_but(fate.named, action, state);
  action.flags = flag::timing_dependent;
}

// Makes `action` a wait for them, and gives their number.
uint64_t Interpreter::end_all_but(const KeyCounts& kept, Action& action, RankState& state) {
  uint64_t before = state.pending.size();
  action = {.kind = Kind::wait_all};
  if (state.rare_state != nullptr) state.rare().waitany_calls = state.rare().tests = 0;
  if (kept.empty()) {
    while (state.rare_state != nullptr && !state.rare().numbered.empty())
      end_numbered(state, state.rare().numbered.end() - 1);
    state.pending.clear();
    return before;
  }
  action.lists = &(lists_ = {});
  for (auto [key, count] : state.pending.counts()) {
    auto found = kept.find(key);
    for (uint64_t left = found != kept.end() ? found->second : 0; count > left; --count) {
      if (is_tag_only(key)) {
        lists_.requests.push_back(end_numbered(state, oldest_numbered(state, key.tag)));
      } else {
        lists_.keys.push_back(key);
        state.pending.remove(key);
      }
    }
  }
  return before - state.pending.size();
}

}  // namespace ti::text
