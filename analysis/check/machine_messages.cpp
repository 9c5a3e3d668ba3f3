// What Machine checks of each message.

#include <fmt/core.h>

#include <algorithm>

#include "analysis/check/machine.h"
#include "analysis/check/signature.h"

namespace ti::check {
namespace {

// Findings merge by site, so the oldest few of a rank's wildcards stand for all.
constexpr size_t most_wildcards_compared = 8;

// The receive as the program posted it.
engine::Post as_posted(const Operation& recv) {
  return {recv.context, any_source, (recv.flags & flag::any_tag) != 0 ? any_tag : recv.tag};
}

}  // namespace

std::string Machine::describe(const Operation& operation) {
  using Role = Operation::Role;
  if (operation.role == Role::collective || operation.role == Role::other)
    return std::string(operation.call.name);
  bool sends = operation.role == Role::send;
  Rank peer = sends ? operation.destination : operation.source;
  return fmt::format("{} {} {}, {}", operation.call.name, sends ? "to" : "from",
                     peer >= 0            ? fmt::format("rank {}", peer)
                     : peer == any_source ? "any rank"
                                          : "no rank",
                     operation.tag == any_tag ? "any tag" : fmt::format("tag {}", operation.tag));
}

void Machine::pair(Operation* send, Operation* recv) {
  if (send->hidden != nullptr) report_hidden(*send);
  guessed_ |= recv->source == any_source && (recv->flags & flag::unfinished) == 0 && recv->comm->size() > 2;
  compare(*send, *recv);
  if (recv->is_wildcard()) {
    recv->source = send->source;
    recv->flags |= flag::any_source;
    held_pairs_.emplace_back(send, recv);
    return;
  }
  settle(send);
  settle(recv);
}

void Machine::compare(const Operation& send, const Operation& recv) {
  if (!has_known_size(*send.datatype) || !has_known_size(*recv.datatype)) return;
  Severity severity = guessed_ ? Severity::note : Severity::error;
  int64_t sent = send.count * send.datatype->size;
  int64_t count = recv.count == unknown_size ? sent : recv.count;
  auto sender = [&](const std::string& what) {
    return fmt::format("rank {} sends {} in {}", send.source, what, describe(send));
  };
  if (auto clash = find_clash(*send.datatype, send.count, *recv.datatype, count)) {
    findings_.add(
        Fault::type_mismatch, clash->harmless ? Severity::note : severity, {recv.call, send.call}, [&] {
          return Findings::Text{
              fmt::format("rank {} receives {} as {}{}", recv.destination, datatype_name(clash->sent),
                          datatype_name(clash->expected),
                          clash->element == 0 ? "" : fmt::format(", at element {}", clash->element)),
              {"", sender(datatype_name(clash->sent))}};
        });
  }
  if (recv.count != unknown_size && sent > count * recv.datatype->size) {
    findings_.add(Fault::truncation, severity, {recv.call, send.call}, [&] {
      return Findings::Text{fmt::format("rank {} has room for {} bytes in {}, but the message has {}",
                                        recv.destination, count * recv.datatype->size, recv.call.name, sent),
                            {"", sender(fmt::format("{} bytes", sent))}};
    });
  }
}

void Machine::note_race(const Operation& recv, const Operation& rival) {
  findings_.add(Fault::wildcard_race, Severity::note, {recv.call, rival.call}, [&] {
    return Findings::Text{fmt::format("{} on rank {} took rank {}'s message, and could have taken rank {}'s",
                                      recv.call.name, recv.destination, recv.source, rival.source),
                          {"", fmt::format("rank {} sends it in {}", rival.source, describe(rival))}};
  });
}

// A receive that was posted before the wildcard has first claim to the message.
void Machine::note_races(const Operation& send, const Operation* taken_by) {
  if (taken_by == nullptr) return;
  const std::vector<Operation*>& open = processes_[send.destination].open_wildcards;
  for (size_t i = 0; i < std::min(open.size(), most_wildcards_compared); ++i) {
    const Operation& recv = *open[i];
    if (recv.serial < taken_by->serial && recv.source >= 0 && recv.source != send.source &&
        engine::matches(as_posted(recv), send))
      return note_race(recv, send);
  }
}

bool Machine::close_wildcards() {
  for (auto [send, recv] : held_pairs_) {
    Process& receiver = processes_[recv->destination];
    const auto* rival = static_cast<Operation*>(receiver.sends_to_it.find(as_posted(*recv)));
    if (rival != nullptr && rival->source != send->source) note_race(*recv, *rival);
    end(recv);
  }
  uint64_t sweep = ++walks_;
  for (auto [send, recv] : held_pairs_) {
    Process& receiver = processes_[recv->destination];
    if (std::exchange(receiver.visited, sweep) != sweep)
      std::erase_if(receiver.open_wildcards, [](const Operation* wildcard) { return wildcard->ended; });
    settle(send);
    let_go(recv);
  }
  return !std::exchange(held_pairs_, {}).empty();
}

void Machine::report_unreceived() {
  for (Process& receiver : processes_) {
    if (receiver.state != State::ended) continue;
    for (engine::Post* post : receiver.sends_to_it.take_all()) {
      const auto& send = static_cast<Operation&>(*post);
      // If its sender is stuck in it, that has been said.
      if (send.awaited) continue;
      findings_.add(Fault::unreceived_message, Severity::error, {send.call}, [&] {
        return Findings::Text{fmt::format("rank {}'s {} is never received", send.source, describe(send))};
      });
    }
  }
}

}  // namespace ti::check
