#include "trace/text/line_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "trace/stored.h"
#include "trace/text/fields.h"
#include "trace/validate.h"

namespace ti::text {
namespace {

constexpr int last_untagged_code = byte_code;

constexpr char guessed_tagged[] =
    "no line shows whether this trace has tags; read as 'PEER TAG COUNT', as SimGrid has since 3.20; "
    "--dialect untagged reads 'PEER COUNT TYPE'";
constexpr char guessed_untagged[] =
    "only the spelling of its names shows that this trace has no tags; read as 'PEER COUNT TYPE', as "
    "SimGrid did up to 3.19; --dialect current reads 'PEER TAG COUNT'";
constexpr char rounded_count[] = "a count is not a whole number; rounded down, as SimGrid does";
constexpr char unknown_old_type[] =
    "the trace does not say which datatype this is (before SimGrid 3.20 only codes 0 to 6 existed); "
    "assumed the default type";

bool has_communicator(Kind kind) {
  using enum Kind;
  return kind == send || kind == recv || kind == sendrecv || kind == probe || kind == collective ||
         kind == rma || kind == epoch || kind == wait_key || kind == test_key;
}

bool is_extra(std::string_view word) { return !is_digit(word[0]) && word.find('=') != word.npos; }

std::string dialect_hint(const Tagging& tagging) {
  if (tagging.evidence.empty()) return {};
  return fmt::format("; the trace has {}tags, going by {}", tagging.tagged ? "" : "no ", tagging.evidence);
}

}  // namespace

Line& LineParser::parse(std::string_view text, Rank rank, const Datatype* default_type) {
  split_fields(text, words_);
  if (words_.empty()) throw SyntaxError("the line ends after the rank");
  const Form& form = form_named(words_[0]);
  auto first_extra = form.special == Special::location
                         ? words_.end()
                         : std::find_if(words_.begin() + 1, words_.end(), is_extra);
  fields_ = {words_.begin() + 1, first_extra};
  extras_ = {first_extra, words_.end()};
  rank_ = rank;
  default_type_ = default_type;
  if (line_.action.lists != nullptr || line_.extended) lists_ = {};
  line_ = {.form = &form, .action = form.blank(), .fields = fields_.size(), .extended = !extras_.empty()};

  // A wait that gives request numbers shows their key only for people.
  Action& action = line_.action;
  if ((form.kind == Kind::wait_key || form.kind == Kind::wait_all) && find_extra("kind=") == nullptr &&
      (find_extra("request=") != nullptr || find_extra("requests=") != nullptr))
    action.kind = Kind::wait;
  action.comm = communicator();
  form.special == Special::none ? read_fields() : read_special();
  if (line_.extended) extras_reader_.apply(extras_, action, lists_);
  return line_;
}

const std::string_view* LineParser::find_extra(std::string_view key_and_sign) const {
  for (const std::string_view& extra : extras_)
    if (extra.starts_with(key_and_sign)) return &extra;
  return nullptr;
}

const Communicator* LineParser::communicator() const {
  constexpr std::string_view key = "comm=";
  Kind kind = line_.action.kind;
  bool needed = has_communicator(kind) || line_.form->special == Special::start;
  const std::string_view* extra = find_extra(key);
  if (extra == nullptr) return needed ? &world_ : nullptr;
  std::string_view value = extra->substr(key.size());
  if (kind == Kind::wait_key || kind == Kind::test_key) needed = false;  // A key is in world ranks.
  if (value == "none" && !needed) return nullptr;
  uint64_t id = to_unsigned(value, "communicator");
  const Communicator* comm = id == Communicator::world_id ? &world_ : definitions_.find_communicator(id);
  if (comm == nullptr)
    throw SyntaxError(fmt::format("no '# communicator {}' line defines this communicator", id));
  if (needed && comm->position_of(rank_) < 0)
    throw SyntaxError(fmt::format("rank {} is not a member of communicator {}", rank_, id));
  return comm;
}

void LineParser::read_fields() {
  Action& action = line_.action;
  switch (action.kind) {
    case Kind::init: return expect(0, 1, "[1]");
    case Kind::compute:
    case Kind::sleep:
      expect(1, 1, action.kind == Kind::sleep ? "SECONDS" : "AMOUNT");
      stored::amount(action) = to_amount(fields_[0], "amount");
      return;
    case Kind::local:
    case Kind::io:
      expect(0, 1, "[AMOUNT]");
      if (!fields_.empty()) stored::amount(action) = to_amount(fields_[0], "amount");
      return;
    case Kind::send: return read_message(action.send, false);
    case Kind::recv: return read_message(action.recv, true);
    case Kind::sendrecv: return read_sendrecv();
    case Kind::probe:
      expect(2, 2, "SOURCE TAG");
      action.recv = {peer(0, true), tag(1, true)};
      return;
    case Kind::wait: return;
    case Kind::wait_key:
    case Kind::test_key: return read_key();
    case Kind::wait_all:
      expect(0, 1, "[COUNT]");
      if (!fields_.empty()) line_.listed = count(0);
      return;
    case Kind::poll:
      expect(1, 1, "CALLS");
      action.polls = count(0);
      return;
    case Kind::phase:
      expect(1, 1, "LEVEL");
      action.level = to_int32(fields_[0], "level");
      return;
    case Kind::collective: return read_collective();
    case Kind::rma: return read_one_sided();
    case Kind::epoch:
      expect(0, 1, "[TARGET]");
      if (!fields_.empty())
        action.send.peer = to_int32(fields_[0], "target") == any_source_code ? any_source : peer(0, false);
      return;
    default: return expect(0, 0, "");
  }
}

void LineParser::read_special() {
  if (line_.form->special == Special::location) return read_location();
  if (line_.form->special != Special::start) return;
  // A persistent receive shows as a message to the rank itself.
  expect(3, 4, "DESTINATION TAG BYTES [TYPE]");
  Action& action = line_.action;
  bool receives = peer(0, false) == rank_;
  action.kind = receives ? Kind::recv : Kind::send;
  action.flags = receives ? flag::nonblocking | flag::any_source : flag::nonblocking;
  (receives ? action.recv : action.send) = {receives ? any_source : peer(0, false), tag(1, receives),
                                            count(2)};
}

void LineParser::read_location() {
  expect(2, SIZE_MAX, "FILE LINE");
  std::string_view last_of_file = fields_[fields_.size() - 2];
  Site site{.file = {fields_[0].data(), last_of_file.data() + last_of_file.size()}};
  site.line = std::max(to_int32(fields_.back(), "line number"), 0);
  line_.action.site = definitions_.intern(site);
}

void LineParser::read_message(Side& side, bool is_receive) {
  const Tagging& found = tagging();
  size_t least = found.tagged ? 3 : 2;
  if (fields_.size() != least && fields_.size() != least + 1)
    expect(least, least + 1, found.tagged ? "PEER TAG COUNT [TYPE]" : "PEER COUNT [TYPE]",
           dialect_hint(found));
  if (found.guessed) assume(found.tagged ? guessed_tagged : guessed_untagged);
  side = {peer(0, is_receive), found.tagged ? tag(1, is_receive) : 0, count(least - 1, is_receive),
          type(least)};
}

void LineParser::read_sendrecv() {
  expect(4, 6, "SENDCOUNT DESTINATION RECVCOUNT SOURCE [TYPE TYPE]");
  line_.action.send = {peer(1, false), 0, count(0), type(4)};
  line_.action.recv = {peer(3, true), 0, count(2), type(5)};
}

// Ranks are left as written, since they may be process ids.
void LineParser::read_key() {
  Action& action = line_.action;
  if (fields_.empty() && (line_.extended || !tagging().tagged || tagging().evidence.empty())) {
    action.flags = flag::newest;
    return;
  }
  if (fields_.size() != 3) expect(3, 3, "SOURCE DESTINATION TAG", dialect_hint(tagging()));
  int32_t source = to_int32(without_rank_prefix(fields_[0]), "source");
  int32_t destination = to_int32(without_rank_prefix(fields_[1]), "destination");
  int32_t written_tag = to_int32(fields_[2], "tag");
  line_.lost_source = source == lost_peer_code;
  line_.misnamed_wildcard = source == any_source_code;
  bool wildcard = line_.lost_source || source == any_source_key_code;
  action.recv.peer = wildcard ? any_source : source < 0 ? proc_null : source;
  action.send.peer = destination < 0 ? proc_null : destination;
  action.send.tag = written_tag == any_tag_code ? any_tag : written_tag;
}

void LineParser::read_one_sided() {
  expect(3, 4, "TARGET 0 COUNT [TYPE]");
  Action& action = line_.action;
  Side data{.count = count(2), .type = type(3)};
  if (action.rma != Rma::get) action.send = data;
  if (action.rma == Rma::get || action.rma == Rma::get_accumulate) action.recv = data;
  action.send.peer = peer(0, false);
}

void LineParser::expect(size_t least, size_t most, const char* usage, const std::string& hint) const {
  if (fields_.size() >= least && fields_.size() <= most) return;
  throw SyntaxError(fmt::format("too {} fields: expected 'RANK {}{}{}'{}",
                                fields_.size() < least ? "few" : "many", line_.form->name,
                                *usage != '\0' ? " " : "", usage, hint));
}

int64_t LineParser::count(size_t index, bool may_be_unknown) {
  double value = may_be_unknown ? to_number(fields_[index], "count") : to_amount(fields_[index], "count");
  if (value < 0) return unknown_size;
  if (value > max_message_bytes)
    throw SyntaxError(fmt::format("the count {} is too large", quote(fields_[index])));
  if (value != std::floor(value)) assume(rounded_count);
  return static_cast<int64_t>(value);
}

const Datatype* LineParser::type(size_t index) {
  if (index >= fields_.size()) return default_type_;
  int32_t code = to_int32(fields_[index], "datatype code");
  if ((code < 0 || code > last_untagged_code) && !tagging().tagged) {
    assume(unknown_old_type);
    return default_type_;
  }
  if (code == derived_code) return &unknown_type;
  if (const Datatype* basic = simgrid_datatype(code)) return basic;
  throw SyntaxError(fmt::format("unknown datatype code {}", code));
}

Rank LineParser::peer(size_t index, bool is_source) {
  int32_t code = to_int32(without_rank_prefix(fields_[index]), "rank");
  if (is_source && (code == any_source_code || code == lost_peer_code)) {
    line_.lost_source = code == lost_peer_code;
    line_.action.flags |= flag::any_source;
    return any_source;
  }
  return code == proc_null_code || code == lost_peer_code ? proc_null : relative(code, "rank");
}

Rank LineParser::relative(Rank world_rank, const char* what) const {
  if (world_rank < 0 || world_rank >= world_.size())
    throw SyntaxError(fmt::format("{} {} is out of range: the trace has ranks 0 to {}", what, world_rank,
                                  world_.size() - 1));
  const Communicator& comm = *line_.action.comm;
  Communicator::Group group = comm.peer_group(rank_);
  Rank position = comm.position_of(world_rank) - group.first;
  if (position < 0 || position >= group.size)
    throw SyntaxError(fmt::format("{} {} is not a peer in communicator {}", what, world_rank, comm.id()));
  return position;
}

int32_t LineParser::tag(size_t index, bool is_receive) {
  int32_t value = to_int32(fields_[index], "tag");
  if (value >= 0) return value;
  if (!is_receive || value != any_tag_code)
    throw SyntaxError(
        fmt::format("the tag {} is negative; only a receive may have -444, for any tag", value));
  line_.action.flags |= flag::any_tag;
  return any_tag;
}

}  // namespace ti::text
