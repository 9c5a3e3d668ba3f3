#include "trace/text/lookahead.h"

#include "support/text.h"
#include "trace/text/clean_line.h"
#include "trace/text/fields.h"

namespace ti::text {
namespace {

// With these bounds no line is read more than a few times.
constexpr int max_lines = 10000;
constexpr int max_rounds = 8;
constexpr int lines_soon = 20;

bool is_call(const Line& line) {
  return line.action.kind != Kind::compute && line.action.kind != Kind::sleep &&
         line.form->special != Special::location;
}

// Every rank asks names_request_soon() once, which shows in a short trace of many ranks. So this gives the
// usual answer from the buffer, if the lines are clean and the rank's own, and no name is four letters that
// end in 't'.
bool clean_lines_name_nothing(const RankLines& lines) {
  std::string_view text = lines.window.unread();
  for (int count = 0; count < lines_soon; ++count) {
    CleanCursor in(text.data());
    uint64_t rank = 0;
    if (!in.number(rank) ||
        (lines.mode != RankLines::Mode::numbered && std::cmp_not_equal(rank, lines.rank)) || !in.skip(" ") ||
        is_blank(in.at[0]) || ((in.at[3] | ' ') == 't' && in.at[4] <= ' '))
      return false;
    size_t end = text.find('\n');
    if (end == text.npos) return false;
    text.remove_prefix(end + 1);
  }
  return true;
}

}  // namespace

// Until `visit` returns false. A round ends with a waitall, or with a run of polls.
template <class Visit>
void Lookahead::visit_later(const RankLines& lines, Visit visit) {
  RankLines ahead = lines;
  bool polling = false;
  for (int count = 0, rounds = 0; count < max_lines && rounds < max_rounds; ++count) {
    const Line* line = read_line(ahead, parser_);
    if (line == nullptr) return;
    if (!is_call(*line)) continue;
    if (!visit(*line)) return;
    bool polls = line->form->special == Special::test_many;
    if (line->action.kind == Kind::wait_all || (polling && !polls)) ++rounds;
    polling = polls;
  }
}

RequestKey Lookahead::key_in(const Action& action) {
  RequestKey key = key_named_by(action);
  return !is_tag_only(key) && survey_.numbering().process_ids ? from_process_ids(key) : key;
}

// Once a key is posted again, later waits are taken to mean the new request.
Lookahead::Fate Lookahead::fate_of(KeyCounts pending, const RankLines& lines) {
  Fate fate;
  std::vector<RequestKey> tested;
  if (pending.empty()) return fate;
  visit_later(lines, [&](const Line& line) {
    const Action& action = line.action;
    fate.waitall_follows |= action.kind == Kind::wait_all;
    if (action.has(flag::nonblocking)) pending.erase(key_posted_by(action, lines.rank));
    if (auto found = names_request(action) ? pending.find(key_in(action)) : pending.end();
        found != pending.end()) {
      if (action.kind == Kind::test_key)
        tested.push_back(found->first);
      else if (++fate.named[found->first] == found->second)
        pending.erase(found);
    }
    return !pending.empty();
  });
  for (const RequestKey& key : tested) fate.named.try_emplace(key, 1);
  return fate;
}

bool Lookahead::names_request_soon(const RankLines& lines) {
  if (clean_lines_name_nothing(lines)) return false;
  RankLines ahead = lines;
  std::string_view text;
  for (int count = 0; count < lines_soon && ahead.next(text); ++count) {
    std::string_view name = take_word(text);
    if (name.size() == 4 && (lower_case(name) == "wait" || lower_case(name) == "test")) return true;
  }
  return false;
}

bool Lookahead::goes_on_polling(const RankLines& lines) {
  bool polling = false;
  visit_later(lines, [&](const Line& line) {
    const Action& action = line.action;
    bool serves = (action.kind == Kind::send || action.kind == Kind::recv) && !action.has(flag::nonblocking);
    polling = serves || action.kind == Kind::test_key || line.form->special == Special::test_many;
    return false;
  });
  return polling;
}

// The first wait for a receive with this tag that no other request accounts for.
std::optional<Rank> Lookahead::source_of_started(int32_t tag, KeyCounts pending, const RankLines& lines) {
  std::optional<Rank> source;
  visit_later(lines, [&](const Line& line) {
    const Action& action = line.action;
    if (action.has(flag::nonblocking)) ++pending[key_posted_by(action, lines.rank)];
    if (action.kind != Kind::wait_key || !names_request(action)) return action.kind != Kind::wait_all;
    RequestKey key = key_in(action);
    if (key.destination != lines.rank || key.tag != tag) return true;
    if (pending[key] > 0) {
      --pending[key];
      return true;
    }
    if (key.source >= 0 && key.source < survey_.layout().ranks()) source = key.source;
    return false;
  });
  return source;
}

}  // namespace ti::text
