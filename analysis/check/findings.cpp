#include "analysis/check/findings.h"

#include <algorithm>

namespace ti::check {

const std::vector<Rule>& rules() {
  static const std::vector<Rule> all = {
      {"refused-call", "MPI returned an error, so the call did nothing.",
       "Correct the argument that is named, and check the call's return value."},
      {"deadlock", "Each of these ranks waits for something that can no longer happen.",
       "Give every receive a send with the same peer, tag and communicator, and break a cycle with "
       "MPI_Sendrecv or non-blocking calls."},
      {"latent-deadlock",
       "MPI may hold a send until it is received, and a collective until all ranks have called it, and with "
       "larger messages or another library it will.",
       "Post the receive first with MPI_Irecv, use MPI_Sendrecv, or order the calls alike on all ranks."},
      {"collective-mismatch",
       "All ranks of a communicator must make the same collective calls in the same order, with the same "
       "root, "
       "operation and amount of data.",
       "Take the call out of code that depends on the rank, and derive its arguments from values that all "
       "share."},
      {"truncation", "A message that is longer than its receive buffer is an error, and its end is lost.",
       "Receive at least the count that is sent, or ask for it with MPI_Probe and MPI_Get_count."},
      {"type-mismatch", "MPI does not convert between types, so the receiver misreads the bytes.",
       "Use the same sequence of basic types on both sides."},
      {"unreceived-message", "Its data is lost, and the send blocks for ever if MPI does not buffer it.",
       "Add the receive, or correct the peer, tag or communicator."},
      {"incomplete-request", "Until a wait or a test completes a request, its buffer is not safe to use.",
       "Complete it with MPI_Wait or MPI_Test before MPI_Finalize."},
      {"outside-epoch",
       "A one-sided call takes effect only between the calls that open and close an access epoch.",
       "Put it between two MPI_Win_fence calls, between lock and unlock, or between start and complete."},
      {"leak", "Objects that are made in a loop and never freed use up memory or MPI's supply of them.",
       "Free it when it is no longer needed."},
      {"wildcard-race", "Which message arrives first can differ from one run or machine to the next.",
       "If the order matters, name the source, or use a tag for each purpose."},
      {"cut-off", "The trace ends before the program did, so what it would have done next is unknown.",
       "If the run hung, look at what the ranks that are outside MPI or polling were doing."},
  };
  return all;
}

Place Findings::place_of(const Call& call, std::string text) const {
  bool has_source = call.site != nullptr && !call.site->file.empty();
  return {call.rank, std::string(call.name), has_source ? call.site->file : trace_.file_of(call.rank),
          has_source ? call.site->line : call.line, std::move(text)};
}

void Findings::add(Fault fault, Severity severity, std::span<const Call> calls,
                   const std::function<Text()>& describe) {
  std::set<SiteKey> sites;
  for (const Call& call : calls) sites.emplace(call.site, call.name);
  auto [entry, is_new] = entries_.try_emplace({fault, severity, std::move(sites)}, Entry{findings_.size()});
  if (is_new) {
    Text text = describe();
    text.places.resize(std::clamp<size_t>(text.places.size(), 1, calls.size()));
    Finding& finding = findings_.emplace_back(
        Finding{&rules()[static_cast<size_t>(fault)], severity == Severity::error, std::move(text.message)});
    for (size_t i = 0; i < text.places.size(); ++i)
      finding.places.push_back(place_of(calls[i], std::move(text.places[i])));
  }
  Finding& finding = findings_[entry->second.index];
  entry->second.ranks.insert(calls[0].rank);
  finding.ranks = entry->second.ranks.size();
  ++finding.count;
}

void Findings::doubt(Fault fault) {
  for (Finding& finding : findings_)
    if (finding.rule == &rules()[static_cast<size_t>(fault)]) finding.is_error = false;
}

std::vector<Finding> Findings::take() {
  // That a trace ends in the call at fault is no news.
  std::set<std::string> at_fault;
  for (const Finding& finding : findings_)
    for (const Place& place : finding.places)
      if (finding.is_error) at_fault.insert(place.call + place.location());
  std::erase_if(findings_, [&](const Finding& finding) {
    return finding.rule == &rules()[static_cast<size_t>(Fault::cut_off)] &&
           at_fault.contains(finding.places[0].call + finding.places[0].location());
  });

  std::vector<Finding> sorted;
  for (bool errors : {true, false})
    for (const Rule& rule : rules())
      for (const Finding& finding : findings_)
        if (finding.is_error == errors && finding.rule == &rule) sorted.push_back(finding);
  return sorted;
}

}  // namespace ti::check
