// Puts the largest losses of a run into sentences.
//
// Waiting is measured against the time of all ranks. Latency and bandwidth are measured on the critical path,
// since a transfer that nothing depends on costs nothing. Compute is no loss, so it is only a remark.

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/report.h"
#include "support/units.h"

namespace ti::report {
namespace {

constexpr size_t most_findings = 5;
constexpr double least_share = 0.01;
constexpr double small_message = 4096;
constexpr double least_busy_if_overloaded = 0.25;

struct Diagnosis {
  std::string_view cause;
  std::string_view advice;
};

constexpr Diagnosis late_rank{"late_rank",
                              "Move work away from the late rank, or communicate before that work."};
constexpr Diagnosis late_receiver{late_rank.cause,
                                  "Move work away from the late rank, or post its receive before that work."};
constexpr Diagnosis late_ranks{late_rank.cause,
                               "Spread the work more evenly, or do other work before waiting."};
constexpr Diagnosis late_from_call{late_rank.cause, "Shorten that call, or communicate before it."};
constexpr Diagnosis pipeline_fill{"pipeline_fill",
                                  "Pass on smaller pieces, or more of them before the ranks meet again."};
constexpr Diagnosis serial_chain{"serial_chain",
                                 "Pass the message on before computing, or cut the work into a pipeline."};
constexpr Diagnosis imbalance{"collective_imbalance", "Spread the work before the collective more evenly."};
constexpr Diagnosis rounds{"collective_rounds",
                           "Call the collective less often, or overlap it with compute."};
constexpr Diagnosis single_collective{rounds.cause, "Overlap the collective with compute."};
constexpr Diagnosis small_messages{"small_messages", "Combine them into fewer, larger messages."};
constexpr Diagnosis small_collectives{small_messages.cause,
                                      "Combine several calls into one, or overlap them with compute."};
constexpr Diagnosis latency{"latency", "Overlap the messages with each other, or with compute."};
constexpr Diagnosis overloaded_link{"overloaded_link",
                                    "Send less over that link, or place the ranks so that fewer share it."};
constexpr Diagnosis contention{"contention", "Send less at once, or overlap the transfers with compute."};
constexpr Diagnosis bandwidth{"bandwidth", "Send less data, or overlap the transfer with compute."};

// Such a call only completes what is already overlapped, as far as the program allows.
bool is_completion(const Place& place) {
  return place.call.starts_with("MPI_Wait") || place.call.starts_with("MPI_Test");
}

Diagnosis as_it_applies(Diagnosis diagnosis, PlaceId place, const Explanation& run) {
  bool is_once = run.lines[place].calls <= run.ranks.size();
  if (is_completion(run.places[place])) {
    if (diagnosis.advice == latency.advice || diagnosis.advice == rounds.advice)
      diagnosis.advice = "Start them earlier, or compute more before waiting for them.";
    if (diagnosis.advice == bandwidth.advice)
      diagnosis.advice = "Send less data, or compute more before waiting for it.";
    if (diagnosis.advice == contention.advice)
      diagnosis.advice = "Send less at once, or compute more before waiting for it.";
  } else if (is_once && (diagnosis.advice == rounds.advice || diagnosis.advice == small_collectives.advice)) {
    diagnosis.advice = single_collective.advice;
  }
  return diagnosis;
}

std::string name_work(PlaceId work, const Explanation& run) {
  return work == Places::unknown_work ? "" : " Most of that compute is " + run.places[work].as_work() + ".";
}

std::string name_origin(const Wait& wait, const Explanation& run) {
  const Origin& origin = *wait.origin;
  bool is_cause = origin.place == wait.cause.place && origin.rank == wait.cause.rank;
  return name_cost(origin.cost, is_cause ? wait.cause.where : run.places[origin.place]);
}

bool has_small_messages(const LineTotals& line) {
  return line.bytes < small_message * static_cast<double>(line.messages);
}

// "for rank 2, which is late from the compute before solver.c:61"
std::string name_lateness(const Wait& wait, const Explanation& run) {
  const std::optional<Origin>& origin = wait.origin;
  bool starts_there = origin && origin->has_one_rank() && origin->rank == wait.cause.rank;
  bool one = wait.cause.share > 0.5 || starts_there;
  std::string text = one ? fmt::format("for rank {}", wait.cause.rank) : "for various ranks";
  if (wait.kind == WaitKind::late_receiver) text += " to receive";
  if (wait.kind == WaitKind::collective_imbalance) text += " to arrive";
  if (!origin) return text;
  text += wait.kind == WaitKind::late_sender ? (one ? ", which is" : ", which are")
                                             : (one ? "; it is" : "; they are");
  text += origin->share > 0.5 ? " late from " : " late partly from ";
  text += name_origin(wait, run);
  if (origin->has_one_rank() && !starts_there) text += fmt::format(" on rank {}", origin->rank);
  return text;
}

std::string name_link(LinkId link, const Explanation& run, const Scenario& scenario) {
  return fmt::format("link {}, which is busy for {} of the run", scenario.platform->link_name(link),
                     percent(run.traffic.utilisation[link]));
}

bool is_busy(const std::optional<LinkId>& link, const TrafficSummary& traffic) {
  return link && traffic.utilisation[*link] >= least_busy_if_overloaded;
}

// Where all links are about equally busy, none of them is to blame.
bool is_hot_spot(const std::optional<LinkId>& link, const TrafficSummary& traffic) {
  return is_busy(link, traffic) && traffic.utilisation[*link] > 1.5 * traffic.mean_utilisation;
}

Diagnosis diagnose_contention(const std::optional<LinkId>& link, const TrafficSummary& traffic) {
  return is_hot_spot(link, traffic) || (is_busy(link, traffic) && traffic.links_used <= 2) ? overloaded_link
                                                                                           : contention;
}

// "overload link x, which is busy for 90% of the run"
std::string name_contention(const std::optional<LinkId>& link, const Explanation& run,
                            const Scenario& scenario) {
  if (!link) return "get in each other's way";
  return (diagnose_contention(link, run.traffic).cause == contention.cause ? "get in each other's way, as on "
                                                                           : "overload ") +
         name_link(*link, run, scenario);
}

Diagnosis diagnose_lateness(const Wait& wait, const Explanation& run) {
  const std::optional<Origin>& origin = wait.origin;
  if (origin && origin->cost == Cost::bandwidth) return as_it_applies(bandwidth, origin->place, run);
  if (origin && origin->cost == Cost::latency) {
    const LineTotals& line = run.lines[origin->place];
    const Diagnosis& small = line.is_collective ? small_collectives : small_messages;
    return as_it_applies(has_small_messages(line) ? small : latency, origin->place, run);
  }
  if (origin && origin->serial) return origin->pipelined ? pipeline_fill : serial_chain;
  bool is_in_call = origin && origin->cost == Cost::work_inside;
  if (wait.kind == WaitKind::collective_imbalance)
    return {imbalance.cause, is_in_call ? late_from_call.advice : imbalance.advice};
  if (is_in_call) return late_from_call;
  if (origin && !origin->has_one_rank()) return late_ranks;
  return wait.kind == WaitKind::late_receiver ? late_receiver : late_rank;
}

Finding finding_of(const Wait& wait, const Explanation& run, const Scenario& scenario) {
  double share = run.share_of(wait.seconds);
  std::string text =
      fmt::format("{} of the time is spent waiting in {} ", percent(share), wait.where.brief());
  Diagnosis diagnosis = diagnose_lateness(wait, run);
  if (wait.kind == WaitKind::contention) {
    diagnosis = as_it_applies(diagnose_contention(wait.link, run.traffic), wait.place, run);
    text += "for messages that " + name_contention(wait.link, run, scenario);
  } else if (wait.kind == WaitKind::collective_rounds) {
    diagnosis = as_it_applies(rounds, wait.place, run);
    text += "for earlier rounds of the collective, after the ranks have arrived";
  } else if (diagnosis.cause == serial_chain.cause) {
    text += "in a serial chain: the ranks take turns at " + name_origin(wait, run);
  } else if (diagnosis.cause == pipeline_fill.cause) {
    text += "while a pipeline fills or drains: each stage adds " + name_origin(wait, run);
  } else {
    text += name_lateness(wait, run);
  }
  text += "." + name_work(wait.origin ? wait.origin->work : Places::unknown_work, run);
  Finding finding{diagnosis.cause, share, text, diagnosis.advice, wait.place, wait.where};
  if (wait.origin && wait.origin->cost >= Cost::latency) finding.messages = wait.origin->place;
  return finding;
}

std::string with_commas(uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

// "2,000 messages of 8 B on average from MPI_Send at a.c:7"
std::string name_messages(PlaceId place, const Explanation& run) {
  const LineTotals& line = run.lines[place];
  if (line.messages == 0) return "its messages";
  std::string size = format_bytes(line.bytes / static_cast<double>(line.messages));
  std::string text = line.messages == 1
                         ? "1 message of " + size
                         : fmt::format("{} messages of {} on average", with_commas(line.messages), size);
  if (line.partner == place) return text;
  return fmt::format("{} {} {}", text, line.sends ? "to" : "from", run.places[line.partner].brief());
}

void add_path_findings(const CriticalPath::Line& line, const Explanation& run, const Scenario& scenario,
                       std::vector<Finding>& findings) {
  const Place& where = run.places[line.place];
  const LineTotals& totals = run.lines[line.place];
  auto add = [&](const Diagnosis& diagnosis, double seconds, const char* cost, const std::string& rest) {
    double share = std::min(1.0, seconds / run.path.costs.total());
    findings.push_back({diagnosis.cause,
                        share,
                        fmt::format("{} of the critical path is {} in {}: {}{}.", percent(share), cost,
                                    where.brief(), name_messages(line.place, run), rest),
                        as_it_applies(diagnosis, line.place, run).advice,
                        line.place,
                        where,
                        {},
                        line.place});
  };
  const PathCosts& costs = line.costs;
  if (totals.messages > 1 && has_small_messages(totals)) {
    const Diagnosis& small = totals.is_collective ? small_collectives : small_messages;
    // What small messages queue for is their envelopes and gaps, which a faster link does not shorten much.
    if (!totals.link || run.traffic.utilisation[*totals.link] < 0.5)
      return add(small, costs.latency + costs.bandwidth, "the cost of small messages", "");
    add(small, costs.latency, "the latency of small messages", "");
  } else {
    add(latency, costs.latency, costs.overhead > costs.latency / 2 ? "processor overhead" : "latency", "");
  }

  if (is_hot_spot(totals.link, run.traffic) || costs.contention > costs.bandwidth / 3)
    add(diagnose_contention(totals.link, run.traffic), costs.bandwidth, "bandwidth",
        ". They " + name_contention(totals.link, run, scenario));
  else
    add(bandwidth, costs.bandwidth, "bandwidth", "");
}

// The wait is only the network's cost of the messages at `place`, seen from another rank.
bool follows_from(const Wait& wait, PlaceId place, const Explanation& run) {
  bool of_network = wait.origin && wait.origin->cost >= Cost::latency;
  if (!of_network && wait.kind < WaitKind::collective_rounds) return false;
  PlaceId source = of_network ? wait.origin->place : wait.place;
  return source == place || (run.lines[source].messages > 0 && run.lines[source].partner == place);
}

std::string remark_on_idle_end(const Report& report) {
  const Explanation& run = report.run;
  double idle = 0;
  for (const RankTime& rank : run.ranks) idle += run.end() - rank.end;
  if (report.scenario.options.phase || run.share_of(idle) < 5 * least_share) return {};
  return fmt::format("{} of the time is idle at the end, because the others finish before rank {}.",
                     percent(run.share_of(idle)), run.prediction.last_rank);
}

std::string remark_on_compute(const Explanation& run) {
  const CriticalPath& path = run.path;
  if (path.costs.compute <= 0) return {};
  const CriticalPath::Line& most =
      *std::ranges::max_element(path.lines, {}, [](const auto& line) { return line.costs.compute; });
  return fmt::format("Compute is {} of the critical path; the largest part, {}, leads up to {}.{}",
                     percent(path.costs.compute / path.costs.total()),
                     percent(most.costs.compute / path.costs.total()), run.places[most.place].brief(),
                     name_work(most.work, run));
}

std::string remark_on_parts(const Explanation& run) {
  double total = run.path.costs.total();
  if (!run.parts || (*run.parts)[steps_part].path >= 0.9 * total) return {};
  auto share = [&](RunPart part) { return percent((*run.parts)[part].path / total); };
  return fmt::format(
      "Start-up is {} of the critical path, the steps {} and the end {}; '--phase main' reports on the "
      "steps alone.",
      share(start_up_part), share(steps_part), share(end_part));
}

std::string remark_on_faults(const Report& report) {
  auto errors = report.faults ? std::ranges::count(*report.faults, true, &check::Finding::is_error) : 0;
  if (errors == 0) return {};
  return fmt::format("The program has {} in its use of MPI; 'ti check' has the details.",
                     errors == 1 ? "an error" : fmt::format("{} errors", errors));
}

}  // namespace

std::vector<Finding> findings_of(const Explanation& run, const Scenario& scenario) {
  std::vector<Finding> on_path;
  for (const CriticalPath::Line& line : run.path.lines) add_path_findings(line, run, scenario, on_path);
  std::erase_if(on_path, [](const Finding& finding) { return finding.share < least_share; });

  std::vector<Finding> findings;
  for (size_t i = 0; i < run.waits.size() && run.share_of(run.waits[i].seconds) >= least_share; ++i) {
    Finding finding = finding_of(run.waits[i], run, scenario);
    finding.wait = i;
    auto explains_it = [&](const Finding& other) {
      return other.share >= finding.share && follows_from(run.waits[i], other.place, run);
    };
    if (std::ranges::none_of(on_path, explains_it)) findings.push_back(std::move(finding));
  }
  for (Finding& finding : on_path) {
    if (auto wait = std::ranges::find(run.waits, finding.place, &Wait::place); wait != run.waits.end())
      finding.wait = wait - run.waits.begin();
    findings.push_back(std::move(finding));
  }

  std::ranges::sort(findings, {},
                    [](const Finding& each) { return std::tuple(-each.share, each.place, each.cause); });
  while (findings.size() > most_findings ||
         (!findings.empty() && findings.back().share < findings[0].share / 10))
    findings.pop_back();
  return findings;
}

std::vector<std::string> remarks_on(const Report& report) {
  std::vector<std::string> remarks = {
      report.findings.empty() ? "No line loses as much as 1% of the time to waiting or to the network." : "",
      remark_on_parts(report.run), remark_on_idle_end(report), remark_on_compute(report.run),
      remark_on_faults(report)};
  std::erase(remarks, "");
  return remarks;
}

std::string_view name_of(WaitKind kind) {
  constexpr std::string_view names[wait_kinds] = {"late_sender", "late_receiver", "collective_imbalance",
                                                  "collective_rounds", "contention"};
  return names[static_cast<size_t>(kind)];
}

std::string_view name_of(Cost cost) {
  constexpr std::string_view names[] = {"compute_before", "work_inside", "latency", "bandwidth"};
  return names[static_cast<size_t>(cost)];
}

std::string_view name_of(RunPart part) {
  constexpr std::string_view names[run_parts] = {"start-up", "steps", "end"};
  return names[part];
}

std::string name_cost(Cost cost, const Place& place) {
  switch (cost) {
    case Cost::compute_before: return "the compute before " + place.as_landmark();
    case Cost::work_inside: return "the time in " + place.brief();
    case Cost::latency: return "the latency of the messages in " + place.brief();
    default: return "the transfers in " + place.brief();
  }
}

std::string_view describe(Sensitivity::Change change) {
  constexpr std::string_view names[] = {"Cores twice as fast", "Twice the bandwidth", "Half the latency"};
  return names[change];
}

std::string describe_origin(const Wait& wait, const Explanation& run) {
  if (!wait.origin) return {};
  std::string text = name_origin(wait, run);
  if (wait.origin->serial) text += ", rank after rank";
  if (wait.origin->has_one_rank()) text += fmt::format(" on rank {}", wait.origin->rank);
  if (wait.origin->work != Places::unknown_work)
    text += ", mostly " + run.places[wait.origin->work].as_work();
  return text;
}

std::string percent(double share) {
  bool needs_tenths = (share > 0 && share < 0.0995) || (share > 0.99 && share < 0.9995);
  return fmt::format("{:.{}f}%", 100 * share, needs_tenths ? 1 : 0);
}

}  // namespace ti::report
