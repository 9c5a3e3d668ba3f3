#include <fmt/core.h>

#include <cmath>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/scenario_options.h"
#include "cli/table.h"
#include "cli/trace_options.h"
#include "cli/variations.h"
#include "export/report/study_files.h"
#include "support/parallel.h"
#include "support/units.h"

namespace ti::cli::diff_command {
namespace {

constexpr int64_t default_rows = 15;

struct Run {
  std::string trace;
  ScenarioOptions options;
  std::string name;
};

std::array<Run, 2> read_runs(Arguments arguments) {
  std::array<Run, 2> runs = {Run{arguments.text("A")}, Run{arguments.text("B", arguments.text("A"))}};
  if (arguments.has("--trace")) {
    if (!arguments.has("B") || arguments.has("--platform"))
      throw InputError("with --trace, A and B are the two platforms");
    arguments.values["--platform"] = {runs[0].trace, runs[1].trace};
    runs[0].trace = runs[1].trace = arguments.text("--trace");
  } else if (runs[0].trace.ends_with(".xml") && runs[1].trace.ends_with(".xml")) {
    throw InputError("to compare two platforms, name the trace with --trace");
  }

  report::Sweep sweep = read_variations(arguments);
  if (!arguments.has("B") && sweep.axes.empty())
    throw InputError(
        "nothing to compare; give two traces, or an option two values, as in --latency 1us,10us");
  runs[0].options = sweep.points.front().options;
  runs[1].options = sweep.points.back().options;
  for (size_t i : {0, 1}) {
    runs[i].name = runs[i].trace;
    for (const report::Axis& axis : sweep.axes) {
      if (axis.values.size() != 2)
        throw InputError(fmt::format("--{} has more than two values; 'ti sweep' takes many", axis.name));
      runs[i].name += fmt::format(", {} {}", axis.name, axis.values[i].label);
    }
  }
  return runs;
}

std::string signed_seconds(double seconds, double noise) {
  return std::abs(seconds) <= noise ? "" : (seconds > 0 ? "+" : "-") + format_seconds(std::abs(seconds));
}

std::string name_line(const report::LineChange& line) {
  if (!line.before) return line.after->place.describe() + " (only in B)";
  if (!line.after) return line.before->place.describe() + " (only in A)";
  std::string before = line.before->place.location();
  return line.after->place.describe() +
         (before == line.after->place.location() ? "" : " (in A, " + before + ")");
}

// Where most of the change is in compute.
std::string name_work(const report::LineChange& line) {
  double change = line.change().compute;
  const auto& larger = change > 0 ? line.after : line.before;
  bool matters = std::abs(change) > std::abs(line.total_change()) / 2 && larger && larger->work;
  return matters ? "; compute " + larger->work->as_work() : "";
}

void print_text(const report::Comparison& comparison, const std::array<Run, 2>& runs, size_t most) {
  fmt::print("A: {:>9}  {}\nB: {:>9}  {}\n", format_seconds(comparison.time_before), printable(runs[0].name),
             format_seconds(comparison.time_after), printable(runs[1].name));
  double slowdown = comparison.slowdown();
  std::string verdict =
      slowdown == 0 ? "B takes the same time."
      : comparison.is_within_noise()
          ? fmt::format("B takes the same time, within the recordings' noise of {:.1f}% of compute.",
                        100 * comparison.noise)
      : std::isinf(slowdown)
          ? "Only B takes any time."
          : fmt::format("B takes {:.1f}% {} time.", 100 * std::abs(slowdown), slowdown > 0 ? "more" : "less");
  fmt::print("{}\n", styled(stdout, Style::bold, verdict));

  double noise = 1e-5 * std::max(comparison.time_before, comparison.time_after);
  std::vector<std::vector<std::string>> rows = {
      {"A", "B", "change", "compute", "transfer", "waiting", "call, with the compute before it"}};
  double doubt_of_all = comparison.seconds_of_noise();
  size_t changed = 0;
  for (const report::LineChange& line : comparison.lines) {
    auto [compute, transfer, waiting] = line.change();
    double doubt = comparison.noise * std::max(line.before ? line.before->mean.compute : 0,
                                               line.after ? line.after->mean.compute : 0);
    if ((std::abs(transfer) <= noise && std::abs(compute) <= noise + doubt &&
         std::abs(waiting) <= noise + doubt_of_all) ||
        ++changed > most)
      continue;
    auto time_of = [](const auto& side) { return side ? format_seconds(report::total_of(side->mean)) : ""; };
    rows.push_back({time_of(line.before), time_of(line.after), signed_seconds(line.total_change(), noise),
                    signed_seconds(compute, noise), signed_seconds(transfer, noise),
                    signed_seconds(waiting, noise), name_line(line) + name_work(line)});
  }
  if (changed == 0) return;
  fmt::print("\nBy source line, as the mean of the ranks:\n");
  print_table(rows, ">>>>>><", "  ");
  if (changed > most) fmt::print("  and {} more\n", changed - most);
}

int run(const Arguments& arguments) {
  std::optional<double> limit = arguments.parsed("--fail-above", parse_percent);
  int64_t rows = arguments.integer("--rows", 1, INT32_MAX).value_or(default_rows);
  std::array<Run, 2> runs = read_runs(arguments);
  std::array<std::shared_ptr<Trace>, 2> traces = {open_to_replay(arguments, runs[0].trace)};
  traces[1] = runs[1].trace == runs[0].trace ? traces[0] : open_to_replay(arguments, runs[1].trace);

  Warnings warnings;
  std::array<report::Explanation, 2> explanations;
  auto explain = [&](size_t i) {
    std::string name = fmt::format("{} ({})", "AB"[i], runs[i].trace);
    Warnings own;
    auto pass_on_warnings = [&] {
      for (const auto& [message, entry] : own.entries()) warnings.add(message, entry);
    };
    try {
      explanations[i] = report::explain(*traces[i], make_scenario(runs[i].options, *traces[i], own), own);
    } catch (const ProgramFault& fault) {
      pass_on_warnings();
      throw ProgramFault(name + ": " + fault.what());
    }
    pass_on_warnings();
    if (explanations[i].prediction.complete) return;
    // The time of a part of a run would get through any gate.
    if (limit) throw InputError(name + " is incomplete, so --fail-above cannot judge it");
    warnings.add(name + " is incomplete, so its time is that of a part of the run");
  };
  report::Comparison comparison = with_warnings(warnings, [&] {
    run_in_parallel({[&] { explain(0); }, [&] { explain(1); }}, usable_cores());
    return report::compare(explanations[0], explanations[1]);
  });
  if (traces[0] != traces[1] && runs[0].options.compute == ComputeSource::estimate)
    comparison.noise = report::noise_between(traces[0]->info(), traces[1]->info());

  if (arguments.has("--json"))
    fmt::print("{}\n", comparison_as_json(comparison, warnings.lines()));
  else
    print_text(comparison, runs, rows);
  std::fflush(stdout);
  if (limit && comparison.slowdown() > *limit + 1e-12 && !comparison.is_within_noise())
    throw ProgramFault(fmt::format("B is {:+.2f}% against A, which is above the limit of {}",
                                   100 * comparison.slowdown(), arguments.text("--fail-above")));
  return 0;
}

Command define() {
  std::vector<Option> own = {
      {"A", "TRACE", "The first trace; or with --trace, the first platform", {}, true},
      {"B", "TRACE", "The second; leave it out to compare two values of an option"},
      {"--trace", "TRACE", "The trace to replay on the platforms A and B"},
      {"--fail-above", "PERCENT", "Exit 1 if B is slower than A by more than this, such as 5%"},
      {"--json", "", "Print the comparison as JSON"},
      {"--rows", "N", "The most lines in the table (default 15)"}};
  return {
      .name = "diff",
      .summary = "Compare two traces, or two platforms, by source line",
      .description =
          "Replays both and shows where the time changed. An option with two values, such as --latency "
          "1us,10us,\n"
          "gives the first to A and the second to B. With --fail-above it is a performance gate.",
      .examples = {"ti diff main-trace branch-trace --platform cluster.xml --fail-above 5%",
                   "ti diff old.xml new.xml --trace ti-trace", "ti diff ti-trace --bandwidth 10Gbps,100Gbps"},
      .options = own + reading_options() + scenario_options(),
      .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::diff_command
