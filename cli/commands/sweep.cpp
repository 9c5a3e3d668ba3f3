#include <fmt/core.h>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/scenario_options.h"
#include "cli/table.h"
#include "cli/trace_options.h"
#include "cli/variations.h"
#include "export/report/plots.h"
#include "export/report/study_files.h"
#include "support/parallel.h"
#include "support/units.h"
#include "toolchain/launcher_variables.h"

namespace ti::cli::sweep_command {
namespace {

// The processes that a launcher put on this machine share its cores.
int cores_for_this_process() {
  int processes = toolchain::launcher_says(&toolchain::LauncherVariables::ranks_on_node).value_or(1);
  int share = static_cast<int>(std::thread::hardware_concurrency()) / std::max(processes, 1);
  return std::max(std::min(usable_cores(), share), 1);
}

// Only one process writes, but if it cannot, all must know.
void in_first_process(ProcessGroup* group, const std::function<void()>& prepare) {
  if (group == nullptr) return prepare();
  std::string refusal;
  try {
    if (group->rank() == 0) prepare();
  } catch (const InputError& error) {
    refusal = error.what();
  }
  if (refusal = group->all_gather(refusal)[0]; !refusal.empty()) throw InputError(refusal);
}

void print_text(const report::Sweep& sweep) {
  std::vector<std::vector<std::string>> rows(1);
  std::string alignment;
  for (const report::Axis& axis : sweep.axes) {
    rows[0].push_back(axis.name);
    alignment += axis.values[0].number ? '>' : '<';
  }
  rows[0].insert(rows[0].end(), {"time", "against first", "compute", "transfer", "waiting"});
  double first = sweep.points[0].simulated_time;
  for (const report::SweepPoint& point : sweep.points) {
    std::vector<std::string>& row = rows.emplace_back();
    for (size_t i = 0; i < sweep.axes.size(); ++i)
      row.push_back(sweep.axes[i].values[point.choices[i]].label);
    row.push_back(point.fault.empty() ? format_seconds(point.simulated_time) : "fails");
    if (!point.fault.empty()) continue;
    row.push_back(first > 0 ? fmt::format("{:.3f}x", point.simulated_time / first) : "");
    for (double seconds : {point.mean.compute, point.mean.transfer, point.mean.waiting})
      row.push_back(format_seconds(seconds));
  }
  print_table(rows, alignment + ">>>>>");
}

int run(const Arguments& arguments) {
  report::Sweep sweep = read_variations(arguments);
  if (sweep.axes.empty())
    throw InputError(
        "nothing varies; give an option several values, as in --latency 1us,10us or --bandwidth "
        "1Gbps..16Gbps");
  int threads = read_threads(arguments, cores_for_this_process());
  std::unique_ptr<Trace> trace = open_to_replay(arguments, trace_path(arguments));

  std::unique_ptr<ProcessGroup> processes = join_process_group();
  ProcessGroup* group = processes.get();
  Warnings warnings;
  std::optional<Output> table;
  std::optional<Output> plot;
  bool prints = run_shared(std::move(processes), warnings, [&] {
    in_first_process(group, [&] {
      std::vector<Input> inputs = inputs_of(arguments, *trace);
      if (arguments.has("--csv")) table.emplace(arguments.text("--csv"), sweep_table_kind, inputs);
      if (arguments.has("--plot")) plot.emplace(arguments.text("--plot"), sweep_plot_kind, inputs);
    });
    ProgressLine progress("replaying");
    report::run_sweep(*trace, sweep, threads, group, warnings, [&](double done) { progress.update(done); });
  });
  if (!prints) return 0;

  if (arguments.has("--json"))
    fmt::print("{}\n", sweep_as_json(sweep, warnings.lines()));
  else if (!(table && table->is_standard_output()) && !(plot && plot->is_standard_output()))
    print_text(sweep);
  if (table) table->write(sweep_as_csv(sweep));
  if (plot) plot->write(sweep_as_svg(sweep, trace_path(arguments)));
  if (table) table->commit();
  if (plot) plot->commit();
  std::fflush(stdout);
  for (const report::SweepPoint& point : sweep.points)
    if (!point.fault.empty()) throw ProgramFault(point.fault);
  return 0;
}

Command define() {
  std::vector<Option> own = {
      {"--csv", "FILE", "Write the table as CSV"},
      {"--plot", "FILE", "Write a plot as SVG"},
      {"--json", "", "Print the table as JSON"},
      {"--threads", "N", "Run this many replays at once (default: one for each core)"}};
  return {
      .name = "sweep",
      .summary = "Predict the time for every combination of some parameters",
      .description =
          "Give --latency, --bandwidth, --cpu-speedup, --ranks-per-node, --taper, --eager-limit or a LogGP\n"
          "parameter a list (1us,5us), a range that doubles (1us..64us) or a range with a count "
          "(1us..1ms:4).\n"
          "Repeat or list --platform, --topology, --placement, --hostfile, --profile, --model, or "
          "--algorithm for\n"
          "one collective. Under mpirun the processes share the replays.\n"
          "Exits 1 if the program deadlocks at any point.",
      .examples = {"ti sweep ti-trace --latency 1us..64us --bandwidth 10Gbps,100Gbps --plot sweep.svg",
                   "mpirun -n 8 ti sweep ti-trace --platform a.xml --platform b.xml --csv sweep.csv"},
      .options = trace_options() + own + scenario_options(),
      .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::sweep_command
