#include "replay/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "replay/engine/faults.h"
#include "replay/flow/flow_model.h"
#include "replay/loggp/loggp_model.h"
#include "replay/node/recorded_nodes.h"
#include "replay/shortcuts/attempts.h"
#include "support/error.h"

namespace ti {
namespace {

using engine::Job;
using engine::Tally;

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
  Job own_job{job.trace, job.scenario, job.control, own_warnings, job.io_times, job.nodes, job.cuts};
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

double phase_time(const Tally& tally, int32_t level) {
  if (tally.phases.contains(level)) return tally.phases.at(level);
  std::string known;
  for (const auto& phase : tally.phases) known += fmt::format("{}{}", known.empty() ? "" : ", ", phase.first);
  throw InputError(fmt::format("no rank calls MPI_Pcontrol({}); the trace has {}", level,
                               known.empty() ? "no phases" : "phases " + known));
}

// Runs the engine, as often as shortcuts need.
class Runner {
 public:
  Runner(const Scenario& scenario, const ReplayControl& control)
      : adapted_(scenario.options.model == Model::loggp ? loggp::adapt(scenario) : scenario),
        control_(control),
        nodes_(scenario) {}

  Tally operator()(const Trace& trace, const engine::Cuts& cuts, Warnings& warnings) const {
    semantics::CollectiveIoTimes io_times(trace);
    return run({trace, adapted_, control_, warnings, io_times, nodes_, cuts});
  }
  semantics::Merged mergeable() const {
    bool merges =
        adapted_.options.model == Model::flow && flow::can_merge_exchanges(adapted_.settings, nodes_);
    return merges ? semantics::Merged::all : semantics::Merged::none;
  }

 private:
  Scenario adapted_;
  const ReplayControl& control_;
  node::Nodes nodes_;
};

Tally tally_of(const Trace& trace, const Scenario& scenario, Warnings& warnings,
               const ReplayControl& control) {
  Runner runner(scenario, control);
  if (control.shortcuts != nullptr) return control.shortcuts->run(trace, warnings, std::cref(runner));
  if (scenario.options.exact || control.observer != nullptr) return runner(trace, {}, warnings);
  shortcuts::Shortcuts taken;
  return shortcuts::run_with_shortcuts(trace, scenario, shortcuts::steps_to_skip(trace, scenario),
                                       runner.mergeable(), warnings, std::cref(runner), taken);
}

}  // namespace

std::shared_ptr<const shortcuts::Shortcuts> find_shortcuts(const Trace& trace, const Scenario& scenario,
                                                           uint64_t least_events) {
  if (scenario.options.exact) return nullptr;
  shortcuts::RepeatedSteps steps = shortcuts::steps_to_skip(trace, scenario);
  // Fewer ranks have no collective to gain from.
  if (steps.loops.empty() && trace.info().ranks < semantics::least_ranks_merged) return nullptr;
  ReplayControl unobserved;
  Runner runner(scenario, unobserved);
  Warnings repeated_later;
  auto taken = std::make_shared<shortcuts::Shortcuts>();
  Tally::Counts counts = shortcuts::run_with_shortcuts(trace, scenario, steps, runner.mergeable(),
                                                       repeated_later, std::cref(runner), *taken)
                             .counts;
  bool gains = taken->shortened != nullptr || counts.simulated_messages < counts.messages;
  return gains && counts.actions + counts.messages >= least_events ? taken : nullptr;
}

Prediction replay(const Trace& trace, const Scenario& scenario, Warnings& warnings,
                  const ReplayControl& control) {
  Tally tally = tally_of(trace, scenario, warnings, control);
  if (tally.failure == Tally::Failure::input) throw InputError(tally.error);
  if (tally.failure == Tally::Failure::program) {
    refuse_lost_communicators(trace);
    throw ProgramFault(tally.error);
  }
  const Tally::Counts& counts = tally.counts;
  if (!std::isfinite(counts.end))
    throw InputError("the predicted time overflows; check the platform's speeds and the trace's amounts");
  if (counts.node_groups != 0) node::refuse_contradicted_nodes(trace, scenario);
  bool complete = is_complete(trace.info(), warnings);
  engine::refuse_faults(tally, trace, warnings);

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
          .simulated_messages = counts.simulated_messages,
          .unmodelled_calls = counts.unmodelled_calls,
          .wildcard_receives = counts.wildcard_receives,
          .timing_dependent_calls = counts.timing_dependent_calls,
          .timed_compute_share = timed > 0 ? timed / (timed + counts.counted_compute.seconds()) : 0,
          .complete = complete};
}

}  // namespace ti
