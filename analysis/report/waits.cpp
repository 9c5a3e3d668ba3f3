// Sums and causes are exact. Following a wait back to its origin costs too much to do for each, so a line
// keeps a priority sample (Duffield, Lund and Thorup): a wait's chance to be in it follows its length.

#include "analysis/report/waits.h"

#include <algorithm>
#include <map>

#include "analysis/report/traffic.h"

namespace ti::report {
namespace {

constexpr size_t sample_size = 256;
constexpr size_t most_origins = 64;
// Following all samples back may take this many steps, or else this share of the run's.
constexpr double least_steps_back = 250'000;
constexpr double share_of_steps_back = 0.02;
constexpr uint64_t least_steps_of_a_sample = 64;
constexpr uint64_t most_steps_of_an_instance = 4096;

// In (0, 1], and the same in every run.
double uniform(uint64_t seed) {
  seed = (seed ^ (seed >> 30)) * 0xbf58476d1ce4e5b9;
  seed = (seed ^ (seed >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((seed >> 11) + 1) * 0x1p-53;
}

// The rank is in the low bits, which the table uses as they are.
uint64_t key_of(const Caller& caller) {
  return (uint64_t{caller.place} << 32) | (static_cast<uint32_t>(caller.rank) ^ (caller.place * 0x9e3779b9));
}

Caller caller_of(uint64_t key, uint32_t line) {
  auto place = static_cast<PlaceId>(key >> 32);
  return {static_cast<Rank>(static_cast<uint32_t>(key) ^ (place * 0x9e3779b9)), place, line};
}

Place locate(const Caller& caller, const Places& places, const Trace& trace) {
  Place place = places[caller.place];
  if (place.file.empty() && caller.line != 0) {
    place.file = trace.file_of(caller.rank);
    place.line = caller.line;
  }
  return place;
}

Wait::Instance instance_of(const WaitEvent& event, const StepLog& steps, uint64_t most_steps) {
  Wait::Instance instance{event.waiter.rank, event.cause.rank, event.begin, event.end};
  if (event.kind == WaitKind::contention)
    instance.message = {event.source, event.destination, event.sent, event.begin, event.end};
  else
    trace_back(event, steps, most_steps, instance);
  return instance;
}

}  // namespace

void WaitTable::add(const WaitEvent& event) {
  Group& group = grown(groups_, event.waiter.place * wait_kinds + static_cast<size_t>(event.kind));
  double seconds = event.seconds();
  group.seconds += event.in_all();
  group.squares += event.in_all() * seconds;
  group.count += event.times;
  if (seconds > group.longest.seconds()) group.longest = event;

  Blame& blame = group.causes[key_of(event.cause)];
  blame.seconds += event.in_all();
  if (seconds > blame.longest) blame = {blame.seconds, event.cause.line, static_cast<float>(seconds)};

  if (event.kind > WaitKind::collective_imbalance) return;
  double priority = event.in_all() / uniform(group.count * 0x9e3779b97f4a7c15);
  std::vector<Candidate>& heap = group.candidates;
  if (heap.size() > sample_size) {
    if (priority <= heap.front().priority) return;
    std::pop_heap(heap.begin(), heap.end());
    heap.pop_back();
  }
  heap.push_back({priority, event});
  std::push_heap(heap.begin(), heap.end());
}

// Once the heap is full, its lowest entry is only the threshold: no sample stands for less than that.
std::vector<WaitSample> WaitTable::Group::samples() const {
  bool full = candidates.size() > sample_size;
  double least = full ? candidates.front().priority : 0;
  std::vector<WaitSample> samples;
  for (size_t i = full ? 1 : 0; i < candidates.size(); ++i) {
    const WaitEvent& event = candidates[i].event;
    samples.push_back({event, std::max(event.in_all(), least)});
  }
  return samples;
}

// The rank that was waited for longest. Where lateness is handed on from rank to rank at one line, all are
// waited for about as long, and the one to name is the one that it starts from.
Caller WaitTable::Group::main_cause(const std::optional<Origin>& origin, double& share) const {
  std::map<Rank, double> by_rank;
  for (const auto& [key, blame] : causes) by_rank[caller_of(key, 0).rank] += blame.seconds;
  auto chosen = std::ranges::max_element(by_rank, {}, [](const auto& entry) { return entry.second; });
  if (origin && origin->rank_share > 0.5) {
    auto first = by_rank.find(origin->rank);
    if (first != by_rank.end() && first->second > chosen->second / 4) chosen = first;
  }
  share = std::min(1.0, chosen->second / seconds);

  Caller cause;
  double most = 0;
  for (const auto& [key, blame] : causes) {
    Caller caller = caller_of(key, blame.line);
    if (caller.rank != chosen->first || blame.seconds <= most) continue;
    most = blame.seconds;
    cause = caller;
  }
  return cause;
}

// In a chain each message is waited for, and in a pipeline only a rank's first. The square of a sum over the
// sum of the squares tells how many of its terms matter.
bool WaitTable::is_pipeline(PlaceId relay, const Explanation& run) const {
  size_t index = relay * wait_kinds + static_cast<size_t>(WaitKind::late_sender);
  if (index >= groups_.size() || groups_[index].squares == 0) return false;
  const Group& group = groups_[index];
  const LineTotals& line = run.lines[relay];
  return group.seconds * group.seconds / group.squares <
         0.45 * static_cast<double>(std::min(line.calls, line.messages));
}

std::vector<Wait> WaitTable::conclude(const Explanation& run, const StepLog& steps, const Trace& trace,
                                      Routes& routes) const {
  std::vector<const Group*> order;
  for (const Group& group : groups_)
    if (group.count > 0) order.push_back(&group);
  std::ranges::sort(order, {}, [](const Group* group) { return std::pair(-group->seconds, group); });

  double steps_back = std::max(least_steps_back, share_of_steps_back * static_cast<double>(steps.size()));
  double all_seconds = 0;
  for (const Group* group : order) all_seconds += group->candidates.empty() ? 0 : group->seconds;

  auto steps_of_an_instance =
      std::min(most_steps_of_an_instance, static_cast<uint64_t>(steps_back) / (order.size() + 1));

  std::vector<Wait> waits;
  for (const Group* group : order) {
    const WaitEvent& longest = group->longest;
    Wait wait{.kind = longest.kind,
              .place = longest.waiter.place,
              .where = locate(longest.waiter, run.places, trace),
              .seconds = group->seconds,
              .count = group->count,
              .longest = instance_of(longest, steps, steps_of_an_instance)};
    if (waits.size() < most_origins && !group->candidates.empty()) {
      auto most_steps =
          static_cast<uint64_t>(steps_back * (group->seconds / all_seconds)) / group->candidates.size();
      if (auto found = find_origin(group->samples(), steps, std::max(most_steps, least_steps_of_a_sample))) {
        wait.origin = found->origin;
        wait.origin->pipelined = found->origin.serial && is_pipeline(found->relay, run);
        if (found->example) wait.typical = instance_of(*found->example, steps, most_steps_of_an_instance);
      }
    }
    Caller cause = group->main_cause(wait.origin, wait.cause.share);
    wait.cause = {cause.rank, cause.place, locate(cause, run.places, trace), wait.cause.share};
    if (wait.kind == WaitKind::contention)
      wait.link = routes.busiest(longest.source, longest.destination, run.traffic);
    waits.push_back(std::move(wait));
  }
  return waits;
}

}  // namespace ti::report
