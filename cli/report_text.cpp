#include "cli/report_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/main_phase.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "support/units.h"

namespace ti::cli {
namespace {

using namespace ti::report;
using Rows = std::vector<std::vector<std::string>>;

void print_heading(std::string_view title, const std::string& rest = {}) {
  fmt::print("\n{}{}\n", styled(stdout, Style::bold, title), rest);
}

void print_rows(Rows rows, std::string_view alignment, size_t most) {
  size_t count = rows.size() - 1;
  rows.resize(1 + std::min(count, most));
  print_table(rows, alignment, "  ");
  if (count > most) fmt::print("  and {} more\n", count - most);
}

std::string seconds_or_dash(double seconds) { return seconds > 0 ? format_seconds(seconds) : "-"; }
std::string percent_if_known(std::optional<double> share) { return share ? percent(*share) : "unknown"; }

void print_parts(const Explanation& run) {
  if (!run.parts) return;
  print_heading("Parts of the run", ", with the mean of the ranks");
  Rows rows = {{"part", "share", "critical path", "compute", "transfer", "waiting"}};
  for (RunPart part : {start_up_part, steps_part, end_part}) {
    const auto& [mean, path] = (*run.parts)[part];
    rows.push_back({std::string(name_of(part)), percent(path > 0 ? path / run.path.costs.total() : 0),
                    seconds_or_dash(path), seconds_or_dash(mean.compute), seconds_or_dash(mean.transfer),
                    seconds_or_dash(mean.waiting)});
  }
  print_table(rows, "<>>>>>", "  ");
}

void print_waits(const Report& report, size_t most) {
  const Explanation& run = report.run;
  if (run.waits.empty()) return print_heading("Waits", ": none");
  print_heading("Waits", ", summed over the ranks");
  Rows rows = {{"share", "time", "waiting call", "kind", "late rank and call"}};
  for (const Wait& wait : run.waits) {
    std::string kind(name_of(wait.kind));
    std::ranges::replace(kind, '_', ' ');
    std::string of_all = wait.cause.share < 0.995 ? " (" + percent(wait.cause.share) + " of it)" : "";
    rows.push_back({percent(run.share_of(wait.seconds)), format_seconds(wait.seconds), wait.where.describe(),
                    kind,
                    fmt::format("rank {}{}, {}", wait.cause.rank, of_all, wait.cause.where.describe())});
  }
  print_rows(rows, ">><<<", most);
}

void print_path(const Explanation& run, size_t most) {
  const PathCosts& all = run.path.costs;
  if (run.path.lines.empty()) return;
  print_heading("Critical path",
                fmt::format(": {} compute, {} latency, {} bandwidth", percent(all.compute / all.total()),
                            percent(all.latency / all.total()), percent(all.bandwidth / all.total())));
  Rows rows = {{"share", "compute", "latency", "bandwidth", "call, with the compute before it"}};
  for (const auto& [place, costs, work] : run.path.lines)
    rows.push_back(
        {percent(costs.total() / all.total()), seconds_or_dash(costs.compute), seconds_or_dash(costs.latency),
         seconds_or_dash(costs.bandwidth),
         run.places[place].describe() + (work != Places::unknown_work && costs.compute > costs.total() / 2
                                             ? "; compute " + run.places[work].as_work()
                                             : "")});
  print_rows(rows, ">>>><", most);
}

void print_efficiencies(const Efficiencies& efficiencies) {
  print_heading(
      "Parallel efficiency",
      fmt::format(": {} = load balance {} x serialisation {} x transfer {}", percent(efficiencies.parallel),
                  percent(efficiencies.load_balance), percent_if_known(efficiencies.serialisation),
                  percent_if_known(efficiencies.transfer)));
}

void print_sensitivity(const Sensitivity& sensitivity, double time) {
  if (time <= 0) return;
  print_heading("What would help",
                sensitivity.replayed ? "" : ", estimated from the critical path (--studies all replays it)");
  Rows rows = {{"change", "time", "gain"}};
  for (size_t i = 0; i < Sensitivity::changes; ++i) {
    const std::optional<double>& changed = sensitivity.times[i];
    rows.push_back({std::string(describe(static_cast<Sensitivity::Change>(i))),
                    changed ? format_seconds(*changed) : "unknown",
                    changed ? percent(1 - *changed / time) : ""});
  }
  print_table(rows, "<>>", "  ");
  for (size_t i = 0; i < Sensitivity::slowdowns.size(); ++i) {
    const std::optional<double>& added = sensitivity.latency_tolerance[i];
    if (!added) continue;
    fmt::print(
        "  {} makes the run {:g}% slower.\n",
        std::isinf(*added) ? "No added latency" : format_seconds(*added) + " more latency on each message",
        100 * Sensitivity::slowdowns[i]);
  }
}

void print_traffic(const Report& report, size_t most) {
  const TrafficSummary& traffic = report.run.traffic;
  if (traffic.sizes.empty()) return;
  print_heading("Message sizes");
  Rows rows = {{"bytes", "messages", "data"}};
  for (size_t i = 0; i < traffic.sizes.size(); ++i)
    if (traffic.sizes[i].messages != 0)
      rows.push_back({i < 2 ? std::to_string(i)
                            : fmt::format("{} to {}", uint64_t{1} << (i - 1), (uint64_t{1} << i) - 1),
                      std::to_string(traffic.sizes[i].messages), format_bytes(traffic.sizes[i].bytes)});
  print_table(rows, ">>>", "  ");

  if (traffic.busiest_links.empty()) return;
  print_heading("Busiest links");
  rows = {{"busy", "data", "link"}};
  for (const LinkLoad& load : traffic.busiest_links)
    if (rows.size() <= (most + 1) / 2)
      rows.push_back({percent(load.utilisation), format_bytes(load.bytes),
                      report.scenario.platform->link_name(load.link)});
  print_table(rows, ">><", "  ");
}

void print_faults(const Report& report, size_t most) {
  if (!report.faults) return print_heading("Faults", ": not checked; run 'ti check'");
  if (report.faults->empty()) return;
  print_heading("Faults", ", from 'ti check'");
  Rows rows = {{"where", "kind", "what"}};
  for (const check::Finding& fault : *report.faults)
    rows.push_back({fault.places[0].location(), fault.is_error ? "error" : "note", fault.message});
  print_rows(rows, "<<<", most);
}

}  // namespace

void print_summary(const Report& report) {
  const std::optional<int32_t>& phase = report.scenario.options.phase;
  fmt::print("Predicted time: {}{} on {}\n\n",
             styled(stdout, Style::bold, format_seconds(report.run.prediction.simulated_time)),
             phase ? " in phase " + name_of_phase(*phase) : "", printable(report.scenario.description));
  for (size_t i = 0; i < report.findings.size(); ++i) {
    std::string text = printable(report.findings[i].text);
    fmt::print("{}. {}\n   {}\n", i + 1, i == 0 ? styled(stdout, Style::bold, text) : text,
               report.findings[i].advice);
  }
  if (!report.findings.empty() && !report.remarks.empty()) fmt::print("\n");
  for (const std::string& remark : report.remarks) fmt::print("{}\n", printable(remark));
}

void print_details(const Report& report, size_t rows) {
  print_parts(report.run);
  print_waits(report, rows);
  print_path(report.run, rows);
  print_efficiencies(report.efficiencies);
  print_sensitivity(report.sensitivity, report.run.prediction.simulated_time);
  print_traffic(report, rows);
  print_faults(report, rows);
  print_heading("Basis");
  for (const std::string& sentence : report.basis) fmt::print("  {}\n", sentence);
}

}  // namespace ti::cli
