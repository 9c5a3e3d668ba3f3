// Why a prediction is what it is: all that one observed replay can tell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/main_loop.h"
#include "analysis/report/folds.h"
#include "analysis/report/places.h"
#include "replay/replay.h"

namespace ti::report {

enum class WaitKind : uint8_t {
  late_sender,
  late_receiver,
  collective_imbalance,  // Until the last rank that it depends on has entered.
  collective_rounds,     // After that, for earlier messages of the same collective.
  contention,  // What a message took beyond its time alone. It is a part of transfer, not of waiting.
};
inline constexpr size_t wait_kinds = 5;

// What time is spent on. Latency includes the processor's overhead, and bandwidth includes contention.
enum class Cost : uint8_t { compute_before, work_inside, latency, bandwidth };

// What made the late ranks late, followed back through their own waits.
struct Origin {
  Cost cost = Cost::compute_before;
  PlaceId place = 0;
  PlaceId work = Places::unknown_work;  // Where most of that compute is done.
  double share = 0;                     // Of the wait.
  Rank rank = 0;                        // The one with most of that share,
  double rank_share = 0;                // and its part of it.
  bool serial = false;                  // The ranks are about equally loaded, but compute one after another.
  bool pipelined = false;               // They do so only until all are at work, on one piece after another.

  bool has_one_rank() const { return rank_share > 0.5 && !serial; }
};

// A stretch of a chain of steps that lies on one rank.
struct Stay {
  Rank rank = 0;
  double begin = 0;
  double end = 0;
};

// One message.
struct Transfer {
  Rank source = 0;
  Rank destination = 0;
  double sent = 0;
  // From when both ends are ready.
  double begin = 0;
  double end = 0;
};

struct Wait {
  WaitKind kind = WaitKind::late_sender;
  PlaceId place = 0;
  Place where;         // As `place`; or, if that has no location, the trace's line of `longest`.
  double seconds = 0;  // Summed over the ranks.
  uint64_t count = 0;

  struct Cause {
    Rank rank = 0;
    PlaceId place = 0;
    Place where;
    double share = 0;  // Of `seconds`, that this rank caused.
  } cause;
  std::optional<Origin> origin;  // For the larger waits for a late rank.
  std::optional<LinkId> link;    // For contention: the busiest on the way of `longest`.

  struct LateWork : Stay {
    Cost cost = Cost::compute_before;
    PlaceId place = 0;
    PlaceId work = Places::unknown_work;
  };
  struct Instance {
    Rank rank = 0;
    Rank late_rank = 0;
    double begin = 0;
    double end = 0;
    std::optional<Transfer> message;  // For contention.
    // What the late rank's call followed from, in time order, and the compute there that made it late.
    std::vector<Stay> chain;
    std::optional<LateWork> late_work;
  } longest;
  std::optional<Instance> typical;  // The longest of the sample that `origin` is true of.
};

struct PathCosts {
  double compute = 0;
  double latency = 0;
  double bandwidth = 0;
  double overhead = 0;    // The part of `latency` that is spent on a processor.
  double contention = 0;  // The part of `bandwidth` that is lost to other messages.
  uint64_t messages = 0;

  double total() const { return compute + latency + bandwidth; }
};

// The chain of work and messages that ends last.
struct CriticalPath {
  struct Line {
    PlaceId place = 0;
    PathCosts costs;  // In this call, and in the compute before it.
    PlaceId work = Places::unknown_work;
  };

  PathCosts costs;
  std::vector<Line> lines;  // Largest first.
  std::vector<Stay> stays;  // In time order. Of very many, the longest.
  bool has_all_stays = true;
};

// What all ranks together do in one call and in the compute before it.
struct LineTotals {
  TimeSplit time;
  uint64_t calls = 0;
  PlaceId work = Places::unknown_work;
  // The messages that it sends or completes, and the call that is most often at their other end.
  uint64_t messages = 0;
  double bytes = 0;
  PlaceId partner = 0;
  bool sends = false;
  bool is_collective = false;
  std::optional<Transfer> example;  // The longest that it waits for, or else any.
  std::optional<LinkId> link;       // The busiest on the way of the longest.
};

struct LinkLoad {
  LinkId link = 0;
  double bytes = 0;
  double utilisation = 0;  // The share of the run that its bytes take at its full bandwidth.
};

struct TrafficSummary {
  // Cell [from * cells + to] is for a block of senders and a block of receivers.
  Rank ranks_per_cell = 1;
  Rank cells = 0;
  std::vector<double> bytes;
  std::vector<uint64_t> messages;

  // Class 0 is the empty messages, and class n those of 2^(n-1) to 2^n - 1 bytes.
  struct SizeClass {
    uint64_t messages = 0;
    uint64_t of_collectives = 0;
    double bytes = 0;
  };
  std::vector<SizeClass> sizes;

  std::vector<double> utilisation;  // By link.
  std::vector<LinkLoad> busiest_links;
  // Of the links that carry anything.
  size_t links_used = 0;
  double mean_utilisation = 0;
};

struct RankTime {
  TimeSplit split;
  double begin = 0;  // Its MPI_Init.
  double end = 0;
};

struct PartTime {
  TimeSplit mean;   // Over the ranks.
  double path = 0;  // Of the critical path.
};
using PartTimes = std::array<PartTime, run_parts>;

// With ScenarioOptions::phase, all but the ranks' `begin` and `end` covers that phase alone.
struct Explanation {
  Prediction prediction;
  Places places;
  std::vector<RankTime> ranks;
  std::vector<LineTotals> lines;  // By place.
  std::vector<Wait> waits;        // Largest first.
  CriticalPath path;
  TrafficSummary traffic;
  std::optional<PartTimes> parts;
  uint64_t turns = 0;  // As in MainLoop.
  // Null if the replay took none. The folds are those of the rank that ends last.
  std::shared_ptr<const shortcuts::Shortcuts> shortcuts;
  Folds folds;

  double end() const { return ranks[prediction.last_rank].end; }
  // Of the time of all ranks together.
  double share_of(double seconds) const {
    double total = prediction.simulated_time * static_cast<double>(ranks.size());
    return total > 0 ? seconds / total : 0;
  }
};

struct ExplainOptions {
  bool finds_parts = false;
  // A smaller run is quickly replayed whole, and a page can hold much of it exactly.
  uint64_t least_events_to_skip = 1'000'000;
  std::function<void(double share_done)> progress;
};

// Throws as replay() does. The trace must outlive the result.
Explanation explain(const Trace& trace, const Scenario& scenario, Warnings& warnings,
                    const ExplainOptions& options = {});

}  // namespace ti::report
