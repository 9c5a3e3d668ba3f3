#include "analysis/check/findings.h"

#include <algorithm>

namespace ti::check {

const std::vector<Rule>& rules() {
  static const std::vector<Rule> all = {
      {"refused-call", "MPI refused a call", "The call did nothing, and by default MPI then aborts the run.",
       "Correct the argument that is named, or make the call between MPI_Init and MPI_Finalize."},
      {"invalid-argument", "A wrong argument that MPI did not notice",
       "MPI goes ahead with the call, so it reads or overwrites memory that it should not.",
       "Make the buffer, the count and the datatype agree. A gather or scatter needs room for every rank."},
      {"deadlock", "Ranks wait for ever",
       "Each of these ranks waits for something that can no longer happen.",
       "Give every receive a send with the same peer, tag and communicator, and break a cycle with "
       "MPI_Sendrecv or non-blocking calls."},
      {"latent-deadlock", "A deadlock that this run got away with",
       "MPI may hold a send until it is received, and a collective until all ranks have called it, and with "
       "larger messages or another library it will.",
       "Post the receive first with MPI_Irecv, use MPI_Sendrecv, or order the calls alike on all ranks."},
      {"collective-mismatch", "Ranks disagree on a collective call",
       "All ranks of a communicator must make the same collective calls in the same order, with the same "
       "root, operation and amount of data.",
       "Take the call out of code that depends on the rank, and derive its arguments from values that all "
       "share."},
      {"truncation", "A message is longer than its receive",
       "A message that is longer than its receive buffer is an error, and its end is lost.",
       "Receive at least the count that is sent, or ask for it with MPI_Probe and MPI_Get_count."},
      {"type-mismatch", "Data is received as another type",
       "MPI does not convert between types, so the receiver misreads the bytes.",
       "Use the same sequence of basic types on both sides."},
      {"unreceived-message", "A message is never received",
       "Its data is lost, and the send blocks for ever if MPI does not buffer it.",
       "Add the receive, or correct the peer, tag or communicator."},
      {"incomplete-request", "A request is never completed",
       "Until a wait or a test completes a request, its buffer is not safe to use.",
       "Complete it with MPI_Wait or MPI_Test before MPI_Finalize."},
      {"outside-epoch", "A one-sided call outside an epoch",
       "A one-sided call takes effect only between the calls that open and close an access epoch.",
       "Put it between two MPI_Win_fence calls, between lock and unlock, or between start and complete."},
      {"overlapping-epochs", "A lock within a fence epoch",
       "A rank's access epochs on one window must not overlap, or it is undefined when their calls complete.",
       "Use fences or locks, not both; or close the fences' epoch first, with MPI_MODE_NOSUCCEED."},
      {"missing-finalize", "A rank exits without MPI_Finalize",
       "Its last messages may be lost, and the launcher kills the other ranks.",
       "Call MPI_Finalize on every path by which the program ends well."},
      {"leak", "An MPI object is never freed",
       "Objects that are made in a loop and never freed use up memory or MPI's supply of them.",
       "Free it when it is no longer needed."},
      {"wildcard-race", "A wildcard receive could take another message",
       "Which message arrives first can differ from one run or machine to the next.",
       "If the order matters, name the source, or use a tag for each purpose."},
      {"cut-off", "The trace ends early",
       "The trace ends before the program did, so what it would have done next is unknown.",
       "If the run hung, look at what the ranks and threads that are outside MPI or polling were doing."},
  };
  return all;
}

Place Findings::place_of(const Call& call, std::string text) const {
  if (call.site == nullptr || call.site->file.empty())
    return {call.rank, std::string(call.name), trace_.file_of(call.rank), call.line, std::move(text)};
  const Site& site = *call.site;
  return {call.rank,       std::string(call.name), site.file,   site.line,
          std::move(text), site.function,          site.callers};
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
  // That a trace ends in the call at fault, or that MPI refused it, is no news.
  for (Fault vague : {Fault::cut_off, Fault::refused_call}) {
    const Rule* rule = &rules()[static_cast<size_t>(vague)];
    std::set<std::string> at_fault;
    for (const Finding& finding : findings_)
      for (const Place& place : finding.places)
        if (finding.is_error && finding.rule != rule) at_fault.insert(place.call + place.location());
    std::erase_if(findings_, [&](const Finding& finding) {
      return finding.rule == rule && at_fault.contains(finding.places[0].call + finding.places[0].location());
    });
  }

  std::vector<Finding> sorted;
  for (bool errors : {true, false})
    for (const Rule& rule : rules())
      for (const Finding& finding : findings_)
        if (finding.is_error == errors && finding.rule == &rule) sorted.push_back(finding);
  return sorted;
}

}  // namespace ti::check
