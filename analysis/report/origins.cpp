// Why a late rank was late.
//
// Two chains of steps lead to a wait: one to the waiting call, and one to the late call. Followed back, they
// meet. From there on the late chain is longer by just the wait, so whatever it spends more on than the early
// chain is to blame. Work that both do cancels out, and a rank that only hands a delay on adds nothing.
//
// The same two chains tell a slow rank from ranks that take turns. A slow rank does more than the whole early
// chain. Where ranks take turns none does, but the late chain passes through more of them.

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "analysis/report/waits.h"

namespace ti::report {
namespace {

using Item = std::pair<PlaceId, Cost>;

bool is_compute(Cost cost) { return cost <= Cost::work_inside; }

template <class Map, class Value = std::identity>
const auto& largest(const Map& map, Value value = {}) {
  return *std::ranges::max_element(map, {},
                                   [&](const auto& entry) { return std::invoke(value, entry.second); });
}

struct Spent {
  double early = 0;
  double late = 0;
  double early_steps = 0;
  double late_steps = 0;
  std::map<Rank, double> late_by_rank;
  WorkShares late_work;

  double excess() const { return std::max(0.0, late - early); }
};

struct Chains {
  std::map<Item, Spent> items;
  std::optional<PlaceId> relay;  // Of the late chain's last message outside a collective.
  StepId meeting = no_step;
};

// The late chain's last step up to the cause's call.
StepId step_to_cause(const WaitEvent& wait, const StepLog& steps) {
  StepId id = wait.late;
  for (double to_skip = wait.after_cause; to_skip > 0 && id != no_step && id != wait.early;) {
    Step step = steps[id];
    if (to_skip <= step.seconds / 2) break;
    to_skip -= step.seconds;
    id = step.previous;
  }
  return id;
}

Chains compare_chains(const WaitEvent& wait, const StepLog& steps, uint64_t most_steps) {
  Chains chains;
  StepId early = wait.early;
  StepId late = step_to_cause(wait, steps);
  for (; early != late && most_steps > 0; --most_steps) {
    bool is_late = late > early;
    Step step = steps[is_late ? late : early];
    (is_late ? late : early) = step.previous;
    if (is_late && step.kind == Step::Kind::message && !chains.relay) chains.relay = step.place;
    step.split([&](Cost cost, double seconds) {
      Spent& spent = chains.items[{step.place, cost}];
      (is_late ? spent.late : spent.early) += seconds;
      ++(is_late ? spent.late_steps : spent.early_steps);
      if (!is_late) return;
      spent.late_by_rank[step.rank] += seconds;
      spent.late_work.add(step.work, seconds);
    });
  }
  if (early == late) chains.meeting = early;
  return chains;
}

// What the waiter computed just before it set the late chain going.
double last_turn_of(Rank waiter, StepId meeting, const StepLog& steps, uint64_t most_steps) {
  double seconds = 0;
  for (StepId id = meeting; id != no_step && most_steps > 0; --most_steps) {
    Step step = steps[id];
    if (step.rank != waiter || step.is_message()) break;
    if (step.kind != Step::Kind::overhead) seconds += step.seconds;
    id = step.previous;
  }
  return seconds;
}

bool takes_turns(const WaitEvent& wait, const Chains& chains, const StepLog& steps, uint64_t most_steps) {
  if (!chains.relay) return false;
  double early = 0;
  double late = 0;
  double of_more_steps = 0;
  std::map<Rank, double> loads;
  for (const auto& [item, spent] : chains.items) {
    if (!is_compute(item.second)) continue;
    early += spent.early;
    late += spent.late;
    of_more_steps += (spent.late_steps - spent.early_steps) * (spent.late + spent.early) /
                     (spent.late_steps + spent.early_steps);
    for (auto [rank, seconds] : spent.late_by_rank) loads[rank] += seconds;
  }
  double excess = late - early;
  if (excess <= 0 || of_more_steps < excess / 2) return false;
  if (early < late / 10) early += last_turn_of(wait.waiter.rank, chains.meeting, steps, most_steps);
  return largest(loads).second - early < 0.6 * excess;
}

struct Blame {
  double seconds = 0;
  double serial = 0;
  std::map<Rank, double> by_rank;
  std::map<PlaceId, double> by_relay;
  WorkShares work;
  std::map<Rank, const WaitEvent*> examples;  // The longest wait that is mostly down to this, on that rank.
};

// The network's part is spread over more lines and costs than compute's, so the two are weighed as wholes.
template <class Map, class Seconds>
void keep_network_if_it_leads(Map& items, Seconds seconds) {
  double lead = 0;
  for (const auto& [item, value] : items)
    lead += (is_compute(item.second) ? -1 : 1) * std::invoke(seconds, value);
  if (lead > 0) std::erase_if(items, [](const auto& entry) { return is_compute(entry.first.second); });
}

// Empty if the late chain spends more on nothing.
std::optional<std::pair<Item, Rank>> main_excess(Chains chains) {
  keep_network_if_it_leads(chains.items, &Spent::excess);
  if (chains.items.empty()) return std::nullopt;
  const auto& [item, spent] = largest(chains.items, &Spent::excess);
  if (spent.excess() <= 0) return std::nullopt;
  return std::pair(item, largest(spent.late_by_rank).first);
}

}  // namespace

std::optional<FoundOrigin> find_origin(const std::vector<WaitSample>& samples, const StepLog& steps,
                                       uint64_t most_steps) {
  std::map<Item, Blame> blames;
  double total = 0;
  for (const auto& [wait, weight] : samples) {
    total += weight;
    Chains chains = compare_chains(wait, steps, most_steps);
    bool is_serial = takes_turns(wait, chains, steps, most_steps);
    double excess = 0;
    for (const auto& [item, spent] : chains.items) excess += spent.excess();
    for (const auto& [item, spent] : chains.items) {
      if (spent.excess() <= 0) continue;
      Blame& blame = blames[item];
      double part = weight * spent.excess() / excess;
      blame.seconds += part;
      blame.work.add(spent.late_work.most(), part);
      for (auto [rank, seconds] : spent.late_by_rank) blame.by_rank[rank] += part * seconds / spent.late;
      if (!is_serial) continue;
      blame.serial += part;
      blame.by_relay[*chains.relay] += part;
    }
    if (auto main = main_excess(std::move(chains))) {
      const WaitEvent*& example = blames[main->first].examples[main->second];
      if (example == nullptr || wait.seconds() > example->seconds()) example = &wait;
    }
  }
  keep_network_if_it_leads(blames, &Blame::seconds);
  if (blames.empty()) return std::nullopt;

  const auto& [item, blame] = largest(blames, &Blame::seconds);
  auto [rank, of_rank] = largest(blame.by_rank);
  FoundOrigin found{{.cost = item.second,
                     .place = item.first,
                     .work = blame.work.most(),
                     .share = std::min(1.0, blame.seconds / total),
                     .rank = rank,
                     .rank_share = std::min(1.0, of_rank / blame.seconds),
                     .serial = is_compute(item.second) && blame.serial > blame.seconds / 2}};
  if (found.origin.serial) found.relay = largest(blame.by_relay).first;
  if (found.origin.has_one_rank() && blame.examples.contains(rank))
    found.example = *blame.examples.at(rank);
  else if (!blame.examples.empty())
    found.example = *largest(blame.examples, &WaitEvent::seconds).second;
  return found;
}

void trace_back(const WaitEvent& wait, const StepLog& steps, uint64_t most_steps, Wait::Instance& instance) {
  Chains chains = compare_chains(wait, steps, most_steps);
  StepId meeting = chains.meeting;
  // No one rank is late where they take turns.
  bool is_serial = takes_turns(wait, chains, steps, most_steps);
  std::optional<std::pair<Item, Rank>> main = main_excess(std::move(chains));

  double time = wait.end;
  double longest = 0;
  size_t stays_to_work = 0;
  std::vector<Stay>& stays = instance.chain;
  for (StepId id = step_to_cause(wait, steps); id != no_step && id != meeting && most_steps > 0;
       --most_steps) {
    Step step = steps[id];
    id = step.previous;
    if (stays.empty() || stays.back().rank != step.rank) stays.push_back({step.rank, time, time});
    double end = std::exchange(time, time - step.seconds);
    if (step.is_message()) continue;
    stays.back().begin = time;
    Item item{step.place, step.kind == Step::Kind::work_inside ? Cost::work_inside : Cost::compute_before};
    // Of like ones, the latest.
    if (is_serial || step.kind == Step::Kind::overhead || main != std::pair(item, step.rank) ||
        step.seconds <= 2 * longest)
      continue;
    longest = step.seconds;
    stays_to_work = stays.size();
    instance.late_work = {{step.rank, time, end}, item.second, step.place, static_cast<PlaceId>(step.work)};
  }
  if (instance.late_work) {
    stays.resize(stays_to_work);
    stays.back().begin = instance.late_work->begin;
  }
  while (!instance.late_work && stays.size() > 1 && stays.back().end <= wait.begin) stays.pop_back();
  if (!instance.late_work && !stays.empty())
    stays.back().begin = std::clamp(wait.begin, stays.back().begin, stays.back().end);
  std::ranges::reverse(stays);
}

}  // namespace ti::report
