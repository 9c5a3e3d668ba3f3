#include "analysis/check/messages.h"

#include <fmt/core.h>

#include "analysis/check/deadlocks.h"
#include "analysis/check/signature.h"

namespace ti::check {
namespace {

using Role = Operation::Role;

// Findings merge by site, so the oldest few of a rank's wildcards stand for all.
constexpr int most_wildcards_compared = 4;

semantics::Envelope as_posted(const Operation& wildcard) {
  return {wildcard.context, any_source, wildcard.has(flag::any_tag) ? any_tag : wildcard.tag};
}

// Threads that use one envelope at once may reach MPI in another order than they reached the trace. Open MPI
// cuts a rank's message to itself without a word, so there only a threaded call is excused.
bool took_another_message(const Operation& send, const Operation& recv) {
  if (recv.received == unknown_size || recv.has(flag::truncated) || recv.received == send.data.bytes())
    return false;
  return send.source != send.destination || send.has(flag::timing_dependent) ||
         recv.has(flag::timing_dependent);
}

}  // namespace

Operation* Messages::post(Rank rank, Role role, const semantics::Transfer& transfer) {
  const Action& action = run_[rank].action;
  Operation* operation = run_.make(rank, role);
  operation->address(rank, role == Role::send, transfer);
  operation->use = transfer.use;
  operation->mode = transfer.mode;
  if (transfer.use == semantics::Use::program)
    operation->data = role == Role::send ? action.send : action.recv;
  operation->received = action.received;
  if (transfer.peer == proc_null)
    run_.settle(operation);
  else
    role == Role::send ? post_send(operation) : post_recv(operation);
  return operation;
}

TI_INLINE void Messages::post_send(Operation* send) {
  if (send->mode == SendMode::buffered) run_.end(send);
  Process& receiver = run_[send->destination];
  Operation* recv = receiver.receives.take(*send);
  for (; recv != nullptr && recv->role == Role::probe; recv = receiver.receives.take(*send))
    run_.settle(recv);
  if (recv == nullptr) return receiver.sends_to_it.push(send);
  // A wildcard that was posted before the receive had first claim to the message.
  for (const Operation* wildcard : open_wildcards_for(*send)) {
    if (wildcard->serial >= recv->serial || wildcard->source < 0 || wildcard->source == send->source)
      continue;
    note_race(*wildcard, *send);
    break;
  }
  pair(send, recv);
}

TI_INLINE void Messages::post_recv(Operation* recv) {
  Process& process = run_[recv->destination];
  if (recv->role == Role::probe)
    return process.sends_to_it.find(*recv) != nullptr ? run_.settle(recv) : process.receives.push(recv);
  if (recv->is_wildcard()) open_wildcards_[key_of(*recv)] = recv;
  Operation* send = process.sends_to_it.take(*recv);
  send != nullptr ? pair(send, recv) : process.receives.push(recv);
}

void Messages::pair(Operation* send, Operation* recv) {
  for (Operation* side : {send, recv})
    if (side->hidden != nullptr) report_hidden(findings_, *side);
  if (recv->source == any_source && !recv->has(flag::unfinished) && recv->comm->size() > 2) run_.note_guess();
  compare(*send, *recv);
  if (recv->is_wildcard()) {
    recv->source = send->source;
    recv->flags |= flag::any_source;
    held_pairs_.emplace_back(send, recv);
    return;
  }
  run_.settle(send);
  run_.settle(recv);
}

TI_INLINE void Messages::compare(const Operation& send, const Operation& recv) {
  const Datatype& sent_type = *send.data.type;
  const Datatype& type = *recv.data.type;
  if (!has_known_size(sent_type) || !has_known_size(type) || took_another_message(send, recv)) return;
  int64_t sent = send.data.bytes();
  bool has_size = recv.data.count != unknown_size;
  auto sender = [&](const std::string& what) {
    return fmt::format("rank {} sends {} in {}", send.source, what, send.describe());
  };
  if (auto clash = find_clash(sent_type, send.data.count, type, has_size ? recv.data.count : sent)) {
    findings_.add(
        Fault::type_mismatch, clash->harmless ? Severity::note : run_.severity(), {recv.call, send.call},
        [&] {
          return Findings::Text{
              fmt::format("rank {} receives {} as {}{}", recv.destination, datatype_name(clash->sent),
                          datatype_name(clash->expected),
                          clash->element == 0 ? "" : fmt::format(", at element {}", clash->element)),
              {"", sender(datatype_name(clash->sent))}};
        });
  }
  if (has_size && sent > recv.data.bytes()) {
    findings_.add(Fault::truncation, run_.severity(), {recv.call, send.call}, [&] {
      return Findings::Text{fmt::format("rank {} has room for {} bytes in {}, but the message has {}",
                                        recv.destination, recv.data.bytes(), recv.call.name, sent),
                            {"", sender(fmt::format("{} bytes", sent))}};
    });
  }
}

Messages::WildcardKey Messages::key_of(const Operation& wildcard) {
  return {wildcard.destination, wildcard.context, as_posted(wildcard).tag, wildcard.serial};
}

std::vector<const Operation*> Messages::open_wildcards_for(const Operation& send) const {
  std::vector<const Operation*> found;
  for (int32_t tag : {send.tag, any_tag}) {
    auto open = open_wildcards_.lower_bound({send.destination, send.context, tag, 0});
    WildcardKey last{send.destination, send.context, tag, UINT64_MAX};
    for (int i = 0; i < most_wildcards_compared && open != open_wildcards_.end() && open->first < last; ++i)
      found.push_back((open++)->second);
  }
  return found;
}

bool Messages::has_open_wildcard_for(const Operation& send) const {
  return !open_wildcards_for(send).empty();
}

void Messages::note_race(const Operation& recv, const Operation& rival) {
  findings_.add(Fault::wildcard_race, Severity::note, {recv.call, rival.call}, [&] {
    return Findings::Text{fmt::format("{} on rank {} took rank {}'s message, and could have taken rank {}'s",
                                      recv.call.name, recv.destination, recv.source, rival.source),
                          {"", fmt::format("rank {} sends it in {}", rival.source, rival.describe())}};
  });
}

bool Messages::close_wildcards() {
  for (auto [send, recv] : held_pairs_) {
    const Operation* rival = run_[recv->destination].sends_to_it.find(as_posted(*recv));
    if (rival != nullptr && rival->source != send->source) note_race(*recv, *rival);
    open_wildcards_.erase(key_of(*recv));
    run_.settle(recv);
    run_.settle(send);
  }
  return !std::exchange(held_pairs_, {}).empty();
}

void Messages::report_unreceived() {
  for (Rank rank = 0; rank < run_.ranks(); ++rank) {
    if (run_[rank].state != State::ended) continue;
    for (const Operation* send : run_[rank].sends_to_it.take_all()) {
      // If its sender is stuck in it, that has been said.
      if (send->awaited || send->use != semantics::Use::program) continue;
      findings_.add(Fault::unreceived_message, Severity::error, {send->call}, [&] {
        return Findings::Text{fmt::format("rank {}'s {} is never received", send->source, send->describe())};
      });
    }
  }
}

}  // namespace ti::check
