// Why a late rank was late.
//
// Two chains of steps lead to a wait: one to the waiting call, and one to the late call. Followed back, they
// meet. From there on the late chain is longer by just the wait, so whatever it spends more on than the early
// chain is to blame. Work that both do cancels out, and a rank that only hands a delay on adds nothing.

#include <algorithm>
#include <functional>
#include <map>

#include "analysis/report/waits.h"

namespace ti::report {
namespace {

using Item = std::pair<PlaceId, Cost>;

struct Chains {
  struct Spent {
    double early = 0;
    double late = 0;
    std::map<Rank, double> late_by_rank;
  };
  std::map<Item, Spent> items;
  int64_t more_messages = 0;  // On the late chain, outside collectives.
};

Chains compare_chains(const WaitEvent& wait, const StepLog& steps, uint64_t most_steps) {
  Chains chains;
  StepId early = wait.early;
  StepId late = wait.late;
  double to_skip = wait.after_cause;
  for (; early != late && most_steps > 0; --most_steps) {
    bool is_late = late > early;
    Step step = steps[is_late ? late : early];
    (is_late ? late : early) = step.previous;
    if (is_late && to_skip > step.seconds / 2) {
      to_skip -= step.seconds;
      continue;
    }
    if (step.kind == Step::Kind::message) chains.more_messages += is_late ? 1 : -1;
    step.split([&](Cost cost, double seconds) {
      Chains::Spent& spent = chains.items[{step.place, cost}];
      (is_late ? spent.late : spent.early) += seconds;
      if (is_late) spent.late_by_rank[step.rank] += seconds;
    });
  }
  return chains;
}

// Its greater load explains at least half of what the waiter waits in the whole run.
bool is_busier(const RankTime& late, const RankTime& waiter) {
  return late.split.compute - waiter.split.compute >= waiter.split.waiting / 2;
}

struct Blame {
  double seconds = 0;
  double serial = 0;
  std::map<Rank, double> by_rank;
};

template <class Map, class Value>
auto largest(const Map& map, Value value) {
  return *std::ranges::max_element(map, {}, [&](const auto& entry) { return value(entry.second); });
}

}  // namespace

std::optional<Origin> find_origin(const std::vector<WaitSample>& samples, const StepLog& steps,
                                  const std::vector<RankTime>& ranks, uint64_t most_steps) {
  std::map<Item, Blame> blames;
  double total = 0;
  for (const auto& [wait, weight] : samples) {
    total += weight;
    Chains chains = compare_chains(wait, steps, most_steps);
    double excess = 0;
    for (const auto& [item, spent] : chains.items) excess += std::max(0.0, spent.late - spent.early);
    for (const auto& [item, spent] : chains.items) {
      if (spent.late <= spent.early) continue;
      Blame& blame = blames[item];
      // Not merely longer than the early chain's, but begun only after a further message.
      bool in_turn = chains.more_messages > 0 && spent.early < 0.6 * spent.late;
      for (auto [rank, seconds] : spent.late_by_rank) {
        double part = weight * (spent.late - spent.early) / excess * seconds / spent.late;
        blame.seconds += part;
        blame.by_rank[rank] += part;
        if (in_turn && !is_busier(ranks[rank], ranks[wait.waiter.rank])) blame.serial += part;
      }
    }
  }
  if (blames.empty()) return std::nullopt;

  // The network's part is spread over more lines and costs than compute's, so the two are weighed as wholes.
  auto is_of_network = [](const auto& entry) { return entry.first.second >= Cost::latency; };
  double lead_of_network = 0;
  for (const auto& entry : blames) lead_of_network += (is_of_network(entry) ? 1 : -1) * entry.second.seconds;
  if (lead_of_network > 0) std::erase_if(blames, std::not_fn(is_of_network));

  auto [item, blame] = largest(blames, [](const Blame& each) { return each.seconds; });
  auto [rank, of_rank] = largest(blame.by_rank, std::identity());
  return Origin{.cost = item.second,
                .place = item.first,
                .share = std::min(1.0, blame.seconds / total),
                .rank = rank,
                .rank_share = std::min(1.0, of_rank / blame.seconds),
                .serial = item.second <= Cost::work_inside && blame.serial > blame.seconds / 2};
}

}  // namespace ti::report
