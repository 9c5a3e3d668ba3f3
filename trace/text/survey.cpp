#include "trace/text/survey.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "trace/text/fields.h"
#include "trace/text/requests.h"

namespace ti::text {
namespace {

bool is_old_spelling(std::string_view name) {
  constexpr std::string_view names[] = {"Isend",     "Irecv",   "waitAll",   "allReduce",  "allToAll",
                                        "allToAllV", "gatherV", "allGather", "allGatherV", "reduceScatter"};
  return std::find(std::begin(names), std::end(names), name) != std::end(names);
}

bool could_be_old_type(std::string_view field) {
  return field == "-1" || (field.size() == 1 && field[0] >= '0' && field[0] <= '0' + byte_code);
}

// Whether a line has to be from a trace with tags, or from one without. `words` starts with the name.
std::optional<bool> shows_tags(const std::vector<std::string_view>& words) {
  const Form* form = find_form(words[0]);
  if (form == nullptr) return std::nullopt;
  size_t fields = words.size() - 1;
  if (form->kind == Kind::wait_key || form->kind == Kind::test_key)
    return fields == 0 || fields == 3 ? std::optional(fields == 3) : std::nullopt;
  if ((form->kind != Kind::send && form->kind != Kind::recv) || fields < 2) return std::nullopt;
  if (fields == 3 && could_be_old_type(words[3]) && !words[2].starts_with('-')) return std::nullopt;
  return fields > 2;
}

// Whether the converter's mark is among the comments before the first action.
bool starts_converted(const RankLines& lines) {
  FileWindow window = lines.window;
  try {
    for (std::string_view line; next_line(window, line) && (line.empty() || line[0] == '#');)
      if (is_converter_mark(line)) return true;
  } catch (const SyntaxError&) {
    return false;  // Reading the line reports it, with its number.
  }
  return false;
}

bool posts_request(const Action& action) { return action.has(flag::nonblocking); }

}  // namespace

Line* read_line(RankLines& lines, LineParser& parser, const Datatype* default_type) {
  std::string_view text;
  if (!lines.next(text)) return nullptr;
  try {
    return &parser.parse(text, lines.rank, default_type);
  } catch (const SyntaxError& error) {
    lines.fail(error.what());
  }
}

Survey::Survey(const Layout& layout, const Communicator& world, Definitions& definitions,
               const std::string& dialect)
    : layout_(layout), world_(world), definitions_(definitions) {
  if (layout.header().info) {
    tagging_.answer.emplace();
    numbering_.answer.emplace();
  } else if (dialect == "current" || dialect == "pid-waits" || dialect == "untagged") {
    tagging_.answer = {.tagged = dialect != "untagged", .evidence = "--dialect " + dialect};
    numbering_.answer = {.process_ids = dialect == "pid-waits"};
  } else if (!dialect.empty()) {
    throw InputError("unknown dialect " + quote(dialect) + "; there are current, pid-waits and untagged");
  }
}

const Tagging& Survey::tagging() {
  return tagging_.get([&] { return find_tagging(); });
}

Numbering Survey::numbering() {
  return numbering_.get([&] { return find_numbering(); });
}

bool Survey::simgrid_replays() {
  return simgrid_replays_.get([&] { return find_simgrid_replays(); });
}

LostSource Survey::lost_source(Rank rank, int32_t tag) {
  const Balances& balances = balances_.get([&] { return find_balances(); });
  auto of = [&](int32_t which) {
    auto found = balances.find({rank, which});
    return found != balances.end() ? found->second : Balance();
  };
  Balance balance = of(tag);
  if (balance.unclaimed <= 0 || of(any_tag).unclaimed <= 0) return LostSource::nobody;
  return balance.unclaimed >= balance.doubtful ? LostSource::wildcard : LostSource::either;
}

// The first line that can only be one or the other decides.
Tagging Survey::find_tagging() const {
  bool old_spelling = false;
  std::vector<std::string_view> words;
  for (Rank rank = 0; rank < layout_.ranks(); ++rank) {
    RankLines lines = layout_.lines_of(rank);
    if (layout_.header().converted || starts_converted(lines)) return {};
    for (std::string_view text; lines.next(text);) {
      split_fields(text, words);
      if (words.empty()) continue;
      if (std::optional<bool> tagged = shows_tags(words)) return {*tagged, false, lines.where()};
      old_spelling |= lines.prefixed || is_old_spelling(words[0]);
    }
  }
  return {.tagged = !old_spelling, .guessed = true};
}

// The first wait or test that names a request in only one reading decides.
Numbering Survey::find_numbering() {
  LineParser parser = make_parser();
  bool fits_both = false;
  for (Rank rank = 0; rank < layout_.ranks(); ++rank) {
    std::set<RequestKey, KeyOrder> posted;
    auto was_posted = [&](RequestKey key) {
      return posted.contains(key) || posted.contains({any_source, key.destination, key.tag});
    };
    RankLines lines = layout_.lines_of(rank);
    while (const Line* line = read_line(lines, parser)) {
      if (posts_request(line->action)) posted.insert(key_posted_by(line->action, rank));
      RequestKey key = key_named_by(line->action);
      if (!names_request(line->action) || is_tag_only(key)) continue;
      bool as_ranks = was_posted(key);
      if (as_ranks != was_posted(from_process_ids(key))) return {.process_ids = !as_ranks};
      fits_both |= as_ranks;
    }
  }
  return {.guessed = fits_both};
}

// SimGrid aborts on a name that it does not know, on a source of -333, and on a wait with nothing pending.
bool Survey::find_simgrid_replays() {
  if (!tagging().tagged || numbering().process_ids) return false;
  LineParser parser = make_parser();
  for (Rank rank = 0; rank < layout_.ranks(); ++rank) {
    PendingKeys pending;
    RankLines lines = layout_.lines_of(rank);
    while (const Line* line = read_line(lines, parser)) {
      const Action& action = line->action;
      if (line->form->origin != Origin::replayed || line->lost_source) return false;
      if (action.kind == Kind::wait_key && pending.size() == 0) return false;
      if (posts_request(action)) pending.add(key_posted_by(action, rank));
      if (action.kind == Kind::wait_key) pending.remove(key_named_by(action));
      if (action.kind == Kind::wait_all) pending.clear();
    }
  }
  return true;
}

Survey::Balances Survey::find_balances() {
  Balances balances;
  auto add = [&](Rank receiver, int32_t tag, int64_t Balance::* part, int64_t amount) {
    balances[{receiver, any_tag}].*part += amount;
    if (tag != any_tag) balances[{receiver, tag}].*part += amount;
  };
  LineParser parser = make_parser();
  for (Rank rank = 0; rank < layout_.ranks(); ++rank) {
    RankLines lines = layout_.lines_of(rank);
    while (const Line* line = read_line(lines, parser)) {
      const Action& action = line->action;
      if ((action.kind == Kind::send || action.kind == Kind::sendrecv) && action.send.peer >= 0)
        add(action.send.peer, action.send.tag, &Balance::unclaimed, 1);
      if ((action.kind != Kind::recv && action.kind != Kind::sendrecv) || action.recv.peer == proc_null)
        continue;
      if (line->lost_source)
        add(rank, action.recv.tag, &Balance::doubtful, 1);
      else
        add(rank, action.recv.tag, &Balance::unclaimed, -1);
    }
  }
  // Receives for whose tag nothing is sent do not compete with those that take any tag.
  for (const auto& [key, balance] : balances)
    if (key.second != any_tag && balance.unclaimed <= 0)
      balances[{key.first, any_tag}].doubtful -= balance.doubtful;
  return balances;
}

}  // namespace ti::text
