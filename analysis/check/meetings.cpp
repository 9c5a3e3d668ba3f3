#include "analysis/check/meetings.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/check/signature.h"
#include "semantics/lowering.h"

namespace ti::check {
namespace {

using Part = Meeting::Part;

bool flows_from_root(Collective kind) {
  return kind == Collective::bcast || kind == Collective::scatter || kind == Collective::scatterv;
}

bool flows_to_root(Collective kind) {
  return kind == Collective::reduce || kind == Collective::gather || kind == Collective::gatherv;
}

bool is_immediate(const Action& action) {
  return action.has(flag::nonblocking) && !semantics::is_overlapped(action);
}

const char* reduction_name(Reduction reduction) {
  constexpr const char* names[] = {"no operation", "MPI_MAX",     "MPI_MIN",   "MPI_SUM",
                                   "MPI_PROD",     "MPI_LAND",    "MPI_BAND",  "MPI_LOR",
                                   "MPI_BOR",      "MPI_LXOR",    "MPI_BXOR",  "MPI_MAXLOC",
                                   "MPI_MINLOC",   "MPI_REPLACE", "MPI_NO_OP", "an operation of its own"};
  return names[static_cast<int>(reduction)];
}

struct Amount {
  const Datatype* type;
  int64_t count;

  int64_t bytes() const { return count * type->size; }
};

Amount amount_of(const Side& side, const std::vector<int64_t>* counts, Rank peer) {
  return {side.type, counts != nullptr && peer < std::ssize(*counts) ? (*counts)[peer] : side.count};
}

// What `from` says that it gives to `to`, and what `to` says that it takes.
std::pair<Amount, Amount> amounts_between(const Part& from, const Part& to) {
  auto sends = [](const Part& part, Rank peer) {
    return amount_of(part.action.send, part.lists ? &part.lists->send_counts : nullptr, peer);
  };
  auto takes = [](const Part& part, Rank peer) {
    return amount_of(part.action.recv, part.lists ? &part.lists->recv_counts : nullptr, peer);
  };
  Collective kind = from.action.collective;
  if (kind <= Collective::exscan) return {sends(from, 0), sends(to, 0)};
  if (kind == Collective::reduce_scatter || kind == Collective::reduce_scatter_block)
    return {takes(from, to.position), takes(to, to.position)};
  return {sends(from, to.position), takes(to, from.position)};
}

bool differs_by_pair(Collective kind) {
  return kind == Collective::allgatherv || kind == Collective::alltoallv || kind == Collective::alltoallw ||
         kind == Collective::reduce_scatter;
}

}  // namespace

Rank Meeting::absentee() {
  while (sequence->calls_made[first_absent] > number) ++first_absent;
  return sequence->comm->member(first_absent);
}

bool Meeting::out_of_step() const { return sequence->out_of_step; }

bool Meeting::is_full() const { return std::ssize(parts) == sequence->comm->size(); }

bool Meeting::could_pass(size_t place) const {
  const Part& part = parts[place];
  const Action& action = part.action;
  if (action.kind != Kind::collective || action.comm->is_inter() || out_of_step()) return true;
  Collective kind = action.collective;
  if (kind == Collective::barrier || kind == Collective::split) return false;
  bool is_regular =
      kind == Collective::allreduce || kind == Collective::allgather || kind == Collective::alltoall;
  bool has_data = action.send.bytes() > 0 || action.recv.bytes() > 0;
  if (flows_from_root(kind)) return !has_data || sequence->calls_made[action.root] > number;
  if (kind == Collective::reduce || kind == Collective::gather)
    return !has_data || part.position != action.root;
  return !is_regular || !has_data;
}

Meeting& Meetings::join(const Action& action, uint64_t number, Operation& operation) {
  Sequence& sequence = sequences_[action.comm->id()];
  if (sequence.comm == nullptr) {
    sequence.comm = action.comm;
    sequence.calls_made.resize(action.comm->size());
  }
  Rank position = action.comm->position_of(operation.call.rank);
  sequence.calls_made[position] = number + 1;
  if (number - sequence.closed == sequence.open.size()) sequence.open.push_back({&sequence, number});
  Meeting& meeting = sequence.open[number - sequence.closed];
  operation.meeting = &meeting;
  operation.place_in_meeting = meeting.parts.size();
  meeting.parts.push_back({operation.call, action,
                           action.lists != nullptr ? std::make_unique<Lists>(*action.lists) : nullptr,
                           position, &operation});
  if (!sequence.out_of_step) compare_calls(meeting);
  return meeting;
}

void Meetings::compare_calls(Meeting& meeting) {
  const Part& first = meeting.parts.front();
  const Part& last = meeting.parts.back();
  const Action& a = last.action;
  const Action& b = first.action;
  auto report = [&](const char* what, auto detail) {
    findings_.add(Fault::collective_mismatch, Severity::error, {last.call, first.call}, [&] {
      auto says = [&](const Part& part) {
        return fmt::format("rank {} calls {}", part.call.rank, detail(part));
      };
      return Findings::Text{fmt::format("the ranks differ in {}: {}", what, says(last)), {"", says(first)}};
    });
  };
  auto described = [](const Part& part) { return describe(part.action, part.call.rank); };
  if (a.kind != b.kind || a.collective != b.collective || is_immediate(a) != is_immediate(b)) {
    meeting.sequence->out_of_step = true;
    report("the kind or order of their collective calls", described);
  } else if (a.root != b.root && !a.comm->is_inter()) {
    report("a collective's root", described);
  } else if (a.reduction != b.reduction && a.reduction != Reduction::none && b.reduction != Reduction::none) {
    report("a reduction's operation", [](const Part& part) {
      return fmt::format("{} with {}", part.call.name, reduction_name(part.action.reduction));
    });
  }
}

bool Meetings::compare_pair(const Part& from, const Part& to) {
  std::pair<Amount, Amount> amounts = amounts_between(from, to);
  const Amount& given = amounts.first;
  const Amount& taken = amounts.second;
  if (!has_known_size(*given.type) || !has_known_size(*taken.type)) return true;
  auto report = [&](Fault fault, Severity severity, const std::string& takes, const std::string& gives) {
    findings_.add(fault, severity, {to.call, from.call}, [&] {
      return Findings::Text{
          fmt::format("in {}, rank {} expects {} where rank {} has {}", to.call.name, to.call.rank, takes,
                      from.call.rank, gives),
          {"", fmt::format("rank {} calls {} with {}", from.call.rank, from.call.name, gives)}};
    });
    return false;
  };
  if (given.bytes() != taken.bytes())
    return report(Fault::collective_mismatch, Severity::error, fmt::format("{} bytes", taken.bytes()),
                  fmt::format("{} bytes", given.bytes()));
  std::optional<TypeClash> clash = find_clash(*given.type, given.count, *taken.type, taken.count);
  return !clash || report(Fault::type_mismatch, clash->harmless ? Severity::note : Severity::error,
                          datatype_name(clash->expected), datatype_name(clash->sent));
}

// One finding for a meeting is enough.
void Meetings::compare_sizes(const Meeting& meeting) {
  const std::vector<Part>& parts = meeting.parts;
  const Action& action = parts[0].action;
  Collective kind = action.collective;
  bool has_sizes =
      action.kind == Kind::collective && kind != Collective::barrier && kind < Collective::neighbor;
  if (!has_sizes || meeting.out_of_step() || action.comm->is_inter()) return;
  if (std::ranges::any_of(parts, [&](const Part& part) { return part.action.root != action.root; })) return;

  bool rooted = flows_from_root(kind) || flows_to_root(kind);
  auto hub = rooted ? std::ranges::find(parts, action.root, &Part::position) : parts.begin();
  if (hub == parts.end()) return;
  for (const Part& part : parts) {
    // SimGrid's text does not mark MPI_IN_PLACE, so a rank's own share proves nothing.
    auto agree = [&](const Part& from, const Part& to) { return &from == &to || compare_pair(from, to); };
    if (differs_by_pair(kind)) {
      if (!std::ranges::all_of(parts, [&](const Part& other) { return agree(part, other); })) return;
    } else if ((!flows_to_root(kind) && !agree(*hub, part)) ||
               (!flows_from_root(kind) && !agree(part, *hub))) {
      return;
    }
  }
}

void Meetings::close(Meeting& meeting) {
  compare_sizes(meeting);
  // Each rank joins in order, so meetings fill in order.
  Sequence& sequence = *meeting.sequence;
  sequence.open.pop_front();
  ++sequence.closed;
}

void Meetings::conclude(const std::function<bool(Rank)>& has_ended) {
  for (auto& [key, sequence] : sequences_) {
    if (sequence.open.empty() || sequence.out_of_step) continue;
    Meeting& meeting = sequence.open.front();
    compare_sizes(meeting);
    for (Rank position = 0; position < sequence.comm->size(); ++position) {
      Rank absent = sequence.comm->member(position);
      if (sequence.calls_made[position] > meeting.number || !has_ended(absent)) continue;
      const Part& part = meeting.parts[0];
      findings_.add(Fault::collective_mismatch, Severity::error, {part.call}, [&] {
        return Findings::Text{fmt::format("rank {} calls {}, but rank {} ends without calling it",
                                          part.call.rank, part.call.name, absent)};
      });
      break;
    }
  }
}

}  // namespace ti::check
