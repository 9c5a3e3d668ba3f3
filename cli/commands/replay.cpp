#include "replay/replay.h"

#include <fmt/core.h>

#include "analysis/main_phase.h"
#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/scenario_options.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "export/report/results.h"
#include "replay/basis.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::cli::replay_command {
namespace {

constexpr OutputKind hostfile_kind{"a hostfile from ti replay", hostfile_heading};

struct Outcome {
  TraceInfo trace;
  Scenario scenario;
  Prediction prediction;
};

void print_text(const Outcome& outcome) {
  const auto& [trace, scenario, prediction] = outcome;
  std::string of_phase = scenario.options.phase ? " in phase " + name_of_phase(*scenario.options.phase) : "";
  fmt::print("Predicted time: {}{}\n", styled(stdout, Style::bold, format_seconds(prediction.simulated_time)),
             of_phase);

  const TimeSplit& mean = prediction.mean;
  double total = mean.compute + mean.transfer + mean.waiting;
  fmt::print("\nMean of {}:\n", counted(trace.ranks, "rank"));
  for (auto [name, seconds] :
       {std::pair{"compute", mean.compute}, {"transfer", mean.transfer}, {"waiting", mean.waiting}})
    fmt::print("  {:9}{:>10}{:6.1f}%\n", name, format_seconds(seconds),
               total > 0 ? 100 * seconds / total : 0);
  if (!prediction.phases.empty())
    fmt::print("\nPhases{}:\n", scenario.options.phase == main_phase ? "" : " (MPI_Pcontrol)");
  for (auto [level, seconds] : prediction.phases)
    fmt::print("  {:<9}{:>10}\n", name_of_phase(level), format_seconds(seconds));

  fmt::print("\nPlatform: {}\n", printable(scenario.description));
  fmt::print("Model:    {}, profile {}; {}, {}\n", name_of(scenario.options.model), scenario.profile,
             counted(prediction.actions, "action"), counted(prediction.messages, "message"));
  const char* heading = "Basis:";
  for (const std::string& sentence : basis_of(prediction, scenario, trace))
    fmt::print("{:10}{}\n", std::exchange(heading, ""), sentence);
}

// smpirun's own last line, which the scripts around it look for.
void print_smpirun_line(const Prediction& prediction) {
  fmt::print(stderr, "Simulation time {:f}\n", prediction.simulated_time);
}

int run(const Arguments& arguments) {
  ScenarioOptions options = read_scenario_options(arguments);
  ReplayControl control;
  control.threads = read_threads(arguments, 1);
  std::unique_ptr<Trace> trace = open_to_replay(arguments, trace_path(arguments));
  Warnings warnings;
  Outcome outcome{trace->info(), make_scenario(options, *trace, warnings)};
  if (options.model == Model::flow && control.threads > 1)
    warnings.add("the flow model runs on one thread; --model loggp uses more");

  std::unique_ptr<ProcessGroup> processes = join_process_group();
  if (processes != nullptr && options.model == Model::flow) {
    if (processes->rank() != 0) return 0;
    warnings.add("the flow model runs in one process; --model loggp splits the ranks over all");
  } else {
    control.processes = processes.get();
  }

  std::optional<Output> hostfile;
  if (arguments.has("--write-hostfile") && (processes == nullptr || processes->rank() == 0))
    hostfile.emplace(arguments.text("--write-hostfile"), hostfile_kind, inputs_of(arguments, *trace));

  bool prints = run_shared(std::move(processes), warnings, [&] {
    ProgressLine progress("replaying");
    control.progress = [&](double share_done) { progress.update(share_done); };
    outcome.prediction = replay(*trace, outcome.scenario, warnings, control);
  });
  if (!prints) return 0;
  if (hostfile) {
    hostfile->write(hostfile_text(*outcome.scenario.host_of_rank, *outcome.scenario.platform));
    hostfile->commit();
    if (hostfile->is_standard_output()) return 0;
  }

  if (arguments.has("--json"))
    fmt::print("{}\n", prediction_as_json(outcome.prediction, outcome.scenario, outcome.trace, warnings));
  else
    print_text(outcome);
  if (arguments.has("--replay")) print_smpirun_line(outcome.prediction);
  return 0;
}

Command define() {
  return {.name = "replay",
          .summary = "Predict a trace's running time on a platform",
          .description =
              "Replays a recording, or SimGrid's TI text, on a platform file or the built-in cluster. Prints "
              "the\n"
              "predicted time, its split into compute, transfer and waiting, and what it rests on.\n"
              "Exits 1 if the program deadlocks or its calls do not match.",
          .examples = {"ti replay ti-trace --bandwidth 10Gbps --latency 5us",
                       "ti replay -replay index.txt -np 64 -platform cluster.xml -hostfile hosts",
                       "mpirun -n 8 ti replay huge.tip --model loggp --json"},
          .options = trace_options() + scenario_options() +
                     std::vector<Option>{{"--threads", "N", "Split the ranks over N threads (loggp)"},
                                         {"--write-hostfile", "FILE", "Write the placement as a hostfile"},
                                         {"--json", "", "Print the result as JSON"}},
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::replay_command
