#include "trace/text/header.h"

#include <fmt/core.h>

#include <algorithm>

#include "trace/text/fields.h"
#include "trace/validate.h"

namespace ti::text {
namespace {

constexpr int version = 1;
// A range takes a few bytes to write and eight for each member to hold.
constexpr size_t max_members = size_t{8} * max_ranks;

const char* yes_or_no(bool value) { return value ? "yes" : "no"; }

bool to_choice(std::string_view value, std::string_view chosen, std::string_view other) {
  if (value != chosen && value != other)
    throw SyntaxError(fmt::format("{} is neither '{}' nor '{}'", quote(value), chosen, other));
  return value == chosen;
}

// "8:4.27,8:7.9"
std::vector<Team> read_teams(std::string_view text) {
  std::vector<Team> teams;
  while (!text.empty()) {
    std::string_view busy = take_until(text, ',');
    int32_t threads = to_int32(take_until(busy, ':'), "number of threads");
    teams.push_back({threads, busy.empty() ? threads : to_amount(busy, "number of busy threads")});
  }
  return teams;
}

TraceInfo read_info(std::string_view text) {
  if (int64_t found = to_integer(take_word(text), "version"); found != version)
    throw SyntaxError(
        fmt::format("this is version {} of ti's text, but this ti reads version {}", found, version));
  TraceInfo info;
  for (std::string_view value = take_word(text); !value.empty(); value = take_word(text)) {
    std::string_view key = take_until(value, '=');
    if (key == "ranks")
      info.ranks = to_int32(value, "number of ranks");
    else if (key == "compute")
      info.compute_unit =
          to_choice(value, "flops", "nanoseconds") ? ComputeUnit::flops : ComputeUnit::nanoseconds;
    else if (key == "library")
      info.library = unescape(value);
    else if (key == "library-version")
      info.library_version = {to_int32(take_until(value, '.'), "version"), to_int32(value, "version")};
    else if (key == "ranks-per-node")
      info.ranks_per_node = to_int32(value, "number of ranks");
    else if (key == "complete")
      info.complete = to_choice(value, "yes", "no");
    else if (key == "counted-work")
      info.counted_work = to_choice(value, "yes", "no");
    else if (key == "elapsed")
      info.elapsed = to_amount(value, "elapsed time");
    else if (key == "node-ranks")
      info.recorded_on.ranks = to_int32(value, "number of ranks");
    else if (key == "node-cores")
      info.recorded_on.cores = to_int32(value, "number of cores");
    else if (key == "threads")
      info.teams = read_teams(value);
    else
      throw SyntaxError("unknown field " + quote(key) + " in the header");
  }
  if (info.ranks < 1 || info.ranks > max_ranks)
    throw SyntaxError(fmt::format("the header must give from 1 to {} ranks", max_ranks));
  if (!has_valid_cores(info))
    throw SyntaxError("'node-ranks' needs 'node-cores', and 'threads' a number above 0 for each rank");
  return info;
}

// "0-3,8"
void append_group(std::string& line, const Communicator& comm, Rank first, Rank end) {
  for (Rank position = first; position < end; ++position) {
    Rank start = position;
    while (position + 1 < end && comm.member(position + 1) == comm.member(position) + 1) ++position;
    line += fmt::format("{}{}", start == first ? ' ' : ',', comm.member(start));
    if (position > start) line += fmt::format("-{}", comm.member(position));
  }
}

void read_group(std::string_view text, Rank ranks, std::vector<Rank>& members) {
  while (!text.empty()) {
    std::string_view range = take_until(text, ',');
    Rank first = to_int32(take_until(range, '-'), "member");
    Rank last = range.empty() ? first : to_int32(range, "member");
    if (last < first || last >= ranks) throw SyntaxError("a member of the communicator is out of range");
    if (members.size() + (last - first) >= static_cast<size_t>(ranks))
      throw SyntaxError("the communicator has more members than the trace has ranks");
    for (Rank member = first; member <= last; ++member) members.push_back(member);
  }
}

Communicator read_communicator(std::string_view text, Rank ranks) {
  uint64_t id = to_unsigned(take_word(text), "communicator");
  std::vector<Rank> members;
  read_group(take_word(text), ranks, members);
  auto first_group_size = static_cast<Rank>(members.size());
  read_group(take_word(text), ranks, members);
  if (id == Communicator::world_id || first_group_size == 0 || !trim(text).empty())
    throw SyntaxError("expected '# communicator ID MEMBERS [OTHER-MEMBERS]', with an id above 0");
  Communicator comm(id, std::move(members), first_group_size);
  for (Rank position = 0; position < comm.size(); ++position)
    if (comm.position_of(comm.member(position)) != position)
      throw SyntaxError(fmt::format("rank {} is in the communicator twice", comm.member(position)));
  return comm;
}

}  // namespace

std::string header_line(const TraceInfo& info) {
  std::string line = fmt::format("# ticc-text {} ranks={} compute={}", version, info.ranks,
                                 info.compute_unit == ComputeUnit::flops ? "flops" : "nanoseconds");
  if (!info.library.empty()) append_escaped(line += " library=", info.library);
  line += fmt::format(" complete={} counted-work={}", yes_or_no(info.complete), yes_or_no(info.counted_work));
  if (info.elapsed != 0) line += fmt::format(" elapsed={}", info.elapsed);
  if (info.library_version.major != 0)
    line += fmt::format(" library-version={}.{}", info.library_version.major, info.library_version.minor);
  if (info.ranks_per_node != 0) line += fmt::format(" ranks-per-node={}", info.ranks_per_node);
  if (info.recorded_on.cores != 0)
    line += fmt::format(" node-ranks={} node-cores={}", info.recorded_on.ranks, info.recorded_on.cores);
  for (const Team& team : info.teams)
    line += fmt::format("{}{}:{}", &team == info.teams.data() ? " threads=" : ",", team.threads, team.busy);
  return line + "\n";
}

std::string communicator_line(const Communicator& comm) {
  std::string line = fmt::format("# communicator {}", comm.id());
  append_group(line, comm, 0, comm.first_group_size());
  append_group(line, comm, comm.first_group_size(), comm.size());
  return line + "\n";
}

void Header::read(std::string_view comment, Definitions& definitions) {
  converted |= is_converter_mark(comment);
  comment.remove_prefix(1);
  std::string_view word = take_word(comment);
  if (word == "ticc-text") {
    if (info) throw SyntaxError("a second header: the file holds more than one trace");
    info = read_info(comment);
  } else if (word == "communicator" && info && !trim(comment).empty() && is_digit(trim(comment)[0])) {
    Communicator comm = read_communicator(comment, info->ranks);
    if (definitions.find_communicator(comm.id()) != nullptr)
      throw SyntaxError(fmt::format("communicator {} is defined twice", comm.id()));
    if ((members += comm.size()) > max_members)
      throw SyntaxError(
          fmt::format("the communicators are above the limit of {} members in all", max_members));
    definitions.intern(std::move(comm));
  }
}

bool is_converter_mark(std::string_view comment) { return comment.starts_with("# version: 1.0"); }

}  // namespace ti::text
