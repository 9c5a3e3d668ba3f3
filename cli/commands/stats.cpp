#include "analysis/stats.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "export/report/results.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::cli::stats_command {
namespace {

constexpr int64_t default_top = 20;

struct Row {
  std::string call;
  CallTotals totals;
  std::string place;
};

// The busiest first.
void print_table(std::vector<Row> rows, const char* place_title, size_t top) {
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
    return std::tie(b.totals.count, a.place, a.call) < std::tie(a.totals.count, b.place, b.call);
  });
  size_t hidden = rows.size() - std::min(top, rows.size());
  rows.resize(rows.size() - hidden);
  size_t width = 4;
  for (const Row& row : rows) width = std::max(width, row.call.size());
  fmt::print("\n{}\n",
             styled(stdout, Style::bold,
                    fmt::format("{:{}} {:>12} {:>10}{}", "call", width, "count", "bytes", place_title)));
  for (const Row& row : rows)
    fmt::print("{:{}} {:12} {:>10}{}\n", printable(row.call), width, row.totals.count,
               row.totals.bytes != 0 ? format_bytes(static_cast<double>(row.totals.bytes)) : "-",
               printable(row.place));
  if (hidden > 0) fmt::print("and {} more; --top N shows N\n", hidden);
}

void print_text(const TraceInfo& info, const Stats& stats, size_t top) {
  fmt::print("{}, {}{}\n", counted(info.ranks, "rank"), counted(stats.actions, "action"),
             stats.complete ? "" : ", incomplete");
  if (!info.library.empty())
    fmt::print("recorded with {}{}\n", printable(info.library),
               info.elapsed > 0 ? " in " + format_seconds(info.elapsed) : "");
  fmt::print("compute, summed over ranks: {}\n", info.compute_unit == ComputeUnit::flops
                                                     ? fmt::format("{:.4g} flops", stats.compute)
                                                     : format_seconds(stats.compute / 1e9));
  if (stats.sleep > 0) fmt::print("sleep, summed over ranks: {}\n", format_seconds(stats.sleep));

  std::vector<Row> calls;
  for (const auto& [call, totals] : stats.calls) calls.push_back({call, totals});
  if (!calls.empty()) print_table(calls, "", calls.size());
  std::vector<Row> sites;
  for (const auto& [site, totals] : stats.sites)
    sites.push_back(
        {site.call, totals, "  " + site.location() + (site.function.empty() ? "" : " in " + site.function)});
  if (!sites.empty()) print_table(sites, "  site", top);
}

int run(const Arguments& arguments) {
  int64_t top = arguments.integer("--top", 1, INT32_MAX).value_or(default_top);
  std::unique_ptr<Trace> trace = open_trace(arguments);
  Warnings warnings;
  Stats stats = count_calls(*trace, warnings);
  print_warnings(warnings.lines());
  if (arguments.has("--json"))
    fmt::print("{}\n", stats_as_json(stats, trace->info(), warnings));
  else
    print_text(trace->info(), stats, top);
  return 0;
}

Command define() {
  return {
      .name = "stats",
      .summary = "Count a trace's calls, bytes and call sites",
      .description =
          "Counts each MPI call and each call site, summed over the ranks. Bytes are what the ranks "
          "hand to MPI\nto send; for a receive, what arrived.",
      .examples = {"ti stats ti-trace", "ti stats ti-trace --json"},
      .options = trace_options() + std::vector<Option>{{"--json", "", "Print everything as JSON"},
                                                       {"--top", "N", "List this many sites (default 20)"}},
      .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::stats_command
