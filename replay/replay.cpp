#include "replay/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "replay/flow/flow_model.h"
#include "replay/loggp/loggp_model.h"
#include "support/error.h"

namespace ti {
namespace {

using engine::Job;
using engine::Tally;

constexpr size_t most_ranks_named = 1000;
constexpr size_t most_needs_named = 4;
constexpr size_t most_strays_named = 8;

Tally run_on_threads(const Job& job, int parts) {
  auto exchanges = loggp::thread_exchanges(parts);
  std::vector<Tally> tallies(parts);
  {
    std::vector<std::jthread> threads;
    for (int part = 1; part < parts; ++part)
      threads.emplace_back(
          [&, part] { tallies[part] = loggp::run(job, part, parts, exchanges[part].get()); });
    tallies[0] = loggp::run(job, 0, parts, exchanges[0].get());
  }
  for (int part = 1; part < parts; ++part) tallies[0].merge(std::move(tallies[part]));
  return std::move(tallies[0]);
}

Tally run_on_processes(const Job& job, ProcessGroup& group) {
  Warnings own_warnings;
  Job own_job{job.trace, job.scenario, job.control, own_warnings, job.io_times};
  Tally own = loggp::run(own_job, group.rank(), group.size(), loggp::process_exchange(group).get());
  Tally total;
  for (const std::string& bytes : group.all_gather(engine::serialise(own, own_warnings)))
    total.merge(engine::deserialise(bytes, job.warnings));
  return total;
}

Tally run(const Job& job) {
  if (job.scenario.options.model == Model::flow) return flow::run(job);
  if (job.control.observer == nullptr) {
    if (job.control.processes != nullptr) return run_on_processes(job, *job.control.processes);
    int parts = std::min(job.control.threads, job.trace.info().ranks);
    if (parts > 1) return run_on_threads(job, parts);
  }
  return loggp::run(job, 0, 1, nullptr);
}

std::string describe(const StuckRank::Need& need) {
  std::string peer = need.peer == any_source ? "any rank" : fmt::format("rank {}", need.peer);
  if (need.traffic == Traffic::collective) return peer;
  return fmt::format("its {} {}, {} ({})", need.is_send ? "send to" : "receive from", peer,
                     need.tag == any_tag ? "any tag" : fmt::format("tag {}", need.tag), need.where);
}

std::string describe(const StuckRank& stuck) {
  std::string text = fmt::format("{}: rank {} is stuck in {}", stuck.where, stuck.rank, stuck.doing);
  bool says_it_all = stuck.needs.size() == 1 && stuck.needs[0].traffic == Traffic::point_to_point &&
                     stuck.needs[0].where == stuck.where && stuck.doing.find(" tag") != std::string::npos;
  if (says_it_all) return text;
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

void refuse_faults(const Tally& tally, const Trace& trace, bool complete) {
  const TraceInfo& info = trace.info();
  std::string text;
  if (!tally.stuck.empty()) {
    text = fmt::format("deadlock: {} of {} ranks cannot go on", tally.stuck.size(), info.ranks);
    for (size_t i = 0; i < std::min(tally.stuck.size(), most_ranks_named); ++i)
      text += "\n" + describe(tally.stuck[i]);
    if (tally.stuck.size() > most_ranks_named)
      text += fmt::format("\nand {} more ranks", tally.stuck.size() - most_ranks_named);
    if (!complete) text += "\nThe trace is incomplete: the run hung here, or was cut off.";
  } else if (!tally.strays.empty() && complete) {
    text = "the ranks' collective calls differ in kind, order, root or size";
    for (size_t i = 0; i < std::min(tally.strays.size(), most_strays_named); ++i)
      text += "\n" + tally.strays[i];
  }
  if (text.empty()) return;
  refuse_lost_communicators(trace, blocking_collective(tally.stuck));
  throw ProgramFault(text);
}

void check_counted_work(const Trace& trace, const Scenario& scenario) {
  if (!scenario.options.counted_work) return;
  if (!trace.info().counted_work)
    throw InputError("--compute work needs a trace of a program built with ticc --ti-count-work");
  if (!scenario.settings.work_rate)
    throw InputError("--compute work needs --work-rate, or a platform from ti calibrate");
}

double phase_time(const Tally& tally, int32_t level) {
  if (tally.phases.contains(level)) return tally.phases.at(level);
  std::string known;
  for (const auto& phase : tally.phases) known += fmt::format("{}{}", known.empty() ? "" : ", ", phase.first);
  throw InputError(fmt::format("no rank calls MPI_Pcontrol({}); the trace has {}", level,
                               known.empty() ? "no phases" : "phases " + known));
}

}  // namespace

Prediction replay(const Trace& trace, const Scenario& scenario, Warnings& warnings,
                  const ReplayControl& control) {
  check_counted_work(trace, scenario);
  semantics::CollectiveIoTimes io_times(trace);
  Tally tally = run({trace, scenario, control, warnings, io_times});
  if (tally.failure == Tally::Failure::input) throw InputError(tally.error);
  if (tally.failure == Tally::Failure::program) {
    refuse_lost_communicators(trace);
    throw ProgramFault(tally.error);
  }
  const Tally::Counts& counts = tally.counts;
  if (!std::isfinite(counts.end))
    throw InputError("the predicted time overflows; check the platform's speeds and the trace's amounts");
  bool complete = is_complete(trace.info(), warnings);
  if (!control.tolerate_faults) refuse_faults(tally, trace, complete);

  double ranks = trace.info().ranks;
  double timed = counts.timed_compute.seconds();
  return {.simulated_time = scenario.options.phase ? phase_time(tally, *scenario.options.phase)
                                                   : counts.end - counts.origin,
          .origin = counts.origin,
          .last_rank = counts.last_rank,
          .mean = {counts.compute.seconds() / ranks, counts.transfer.seconds() / ranks,
                   counts.waiting.seconds() / ranks},
          .phases = std::move(tally.phases),
          .actions = counts.actions,
          .messages = counts.messages,
          .unmodelled_calls = counts.unmodelled_calls,
          .wildcard_receives = counts.wildcard_receives,
          .timing_dependent_calls = counts.timing_dependent_calls,
          .timed_compute_share = timed > 0 ? timed / (timed + counts.counted_compute.seconds()) : 0,
          .complete = complete,
          .stuck = std::move(tally.stuck)};
}

}  // namespace ti
