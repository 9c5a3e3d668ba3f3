#include "replay/engine/faults.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"

namespace ti::engine {
namespace {

constexpr size_t most_ranks_named = 1000;
constexpr size_t most_needs_named = 4;

std::string describe(const StuckRank::Need& need) {
  std::string peer = need.peer == any_source ? "any rank" : fmt::format("rank {}", need.peer);
  if (need.traffic == Traffic::collective) return peer;
  return fmt::format("its {} {}, {} ({})", need.is_send ? "send to" : "receive from", peer,
                     need.tag == any_tag ? "any tag" : fmt::format("tag {}", need.tag), need.where);
}

std::string describe(const StuckRank& stuck) {
  std::string text = fmt::format("{}: rank {} is stuck in {}", stuck.where, stuck.rank, stuck.doing);
  if (stuck.names_its_need) return text;
  for (size_t i = 0; i < std::min(stuck.needs.size(), most_needs_named); ++i)
    text += (i == 0 ? ", waiting for " : "; ") + describe(stuck.needs[i]);
  if (stuck.needs.size() > most_needs_named)
    text += fmt::format(" and {} more", stuck.needs.size() - most_needs_named);
  return text;
}

// A rank in a collective, if letting all collectives return would set every stuck rank going. Else empty.
std::string blocking_collective(const std::vector<StuckRank>& stuck) {
  std::multimap<Rank, const StuckRank*> waiting_for;
  std::map<Rank, size_t> unmet;
  std::vector<const StuckRank*> going;
  for (const StuckRank& rank : stuck) {
    for (const StuckRank::Need& need : rank.needs) {
      if (need.traffic == Traffic::collective) continue;
      waiting_for.emplace(need.peer, &rank);
      ++unmet[rank.rank];
    }
    if (!unmet.contains(rank.rank)) going.push_back(&rank);
  }
  for (size_t i = 0; i < going.size(); ++i)
    for (Rank peer : {going[i]->rank, any_source})
      while (auto waiting = waiting_for.extract(peer))
        if (--unmet[waiting.mapped()->rank] == 0) going.push_back(waiting.mapped());
  return going.empty() || going.size() < stuck.size() ? "" : describe(*going[0]);
}

// A rank that waits for one that was cut off might have gone on, and then so might those that wait for it.
// Returns the others.
std::vector<StuckRank> stuck_for_good(const Tally& tally) {
  std::multimap<Rank, Rank> waiting_for;
  std::vector<Rank> going = tally.cut_off;
  for (const StuckRank& stuck : tally.stuck) {
    for (const StuckRank::Need& need : stuck.needs) waiting_for.emplace(need.peer, stuck.rank);
    if (stuck.might_return) going.push_back(stuck.rank);
  }
  for (size_t i = 0; i < going.size(); ++i)
    for (Rank peer : {going[i], any_source})
      while (auto waiting = waiting_for.extract(peer)) going.push_back(waiting.mapped());
  std::ranges::sort(going);
  std::vector<StuckRank> rest = tally.stuck;
  std::erase_if(rest, [&](const StuckRank& stuck) { return std::ranges::binary_search(going, stuck.rank); });
  return rest;
}

}  // namespace

void refuse_faults(const Tally& tally, const Trace& trace, Warnings& warnings) {
  const TraceInfo& info = trace.info();
  bool complete = is_complete(info, warnings);
  std::vector<StuckRank> stuck = stuck_for_good(tally);
  if (stuck.empty() && !tally.stuck.empty())
    warnings.add("the trace is cut off while a rank waits for one whose trace has ended; its time ends here",
                 tally.stuck[0].where, tally.stuck.size());
  std::string text;
  if (!stuck.empty()) {
    text = fmt::format("deadlock: {} of {} ranks cannot go on", stuck.size(), info.ranks);
    for (size_t i = 0; i < std::min(stuck.size(), most_ranks_named); ++i) text += "\n" + describe(stuck[i]);
    if (stuck.size() > most_ranks_named)
      text += fmt::format("\nand {} more ranks", stuck.size() - most_ranks_named);
    if (!complete) text += "\nThe trace is incomplete: the run hung here, or was cut off.";
  } else if (!tally.strays.empty() && complete) {
    text = "the ranks' collective calls differ in kind, order, root or size";
    for (size_t i = 0; i < std::min(tally.strays.size(), Tally::most_strays); ++i)
      text += "\n" + tally.strays[i];
  }
  if (text.empty()) return;
  refuse_lost_communicators(trace, blocking_collective(stuck));
  throw ProgramFault(text);
}

}  // namespace ti::engine
