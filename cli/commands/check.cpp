#include "analysis/check/check.h"

#include <fmt/core.h>

#include <utility>

#include <algorithm>

#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "export/findings.h"
#include "support/text.h"

namespace ti::cli::check_command {
namespace {

void print_line(const check::Place& place, bool is_error, const std::string& text) {
  fmt::print("{} {} {}\n", styled(stdout, Style::bold, printable(place.location()) + ":"),
             is_error ? styled(stdout, Style::error, "error:") : styled(stdout, Style::note, "note:"),
             printable(text));
}

void print_text(const std::vector<check::Finding>& findings, size_t errors) {
  for (const check::Finding& finding : findings) {
    std::string where = finding.ranks == 1 ? "" : fmt::format(", on {} ranks", finding.ranks);
    std::string often = finding.count == 1 ? "" : fmt::format(" ({} times{})", finding.count, where);
    print_line(finding.places[0], finding.is_error,
               fmt::format("{}{} [{}]", finding.message, often, finding.rule->name));
    for (const check::Place& place : finding.places)
      if (!place.text.empty()) print_line(place, false, place.text);
    const char* lead = "  called from: ";
    for (const Frame& caller : finding.places[0].callers)
      fmt::print("{}{}", std::exchange(lead, " < "), printable(caller.location()));
    if (!finding.places[0].callers.empty()) fmt::print("\n");
    fmt::print("  why: {}\n  fix: {}\n\n", finding.rule->why, finding.rule->fix);
  }
  if (findings.empty())
    fmt::print("No faults found.\n");
  else
    fmt::print("{}, {}.\n", errors == 0 ? "No faults" : counted(errors, "error"),
               counted(findings.size() - errors, "note"));
}

int run(const Arguments& arguments) {
  std::unique_ptr<Trace> trace = open_trace(arguments);
  Warnings warnings;
  std::vector<check::Finding> findings = check::find_faults(*trace, warnings);
  print_warnings(warnings.lines());

  size_t errors = std::ranges::count(findings, true, &check::Finding::is_error);
  std::string format = arguments.text("--format", arguments.has("--json") ? "json" : "text");
  if (format == "text")
    print_text(findings, errors);
  else
    fmt::print("{}\n", format == "json" ? findings_as_json(findings, warnings.lines())
                                        : findings_as_sarif(findings, TICC_VERSION));
  return errors == 0 ? 0 : 1;
}

Command define() {
  return {
      .name = "check",
      .summary = "Find MPI bugs in a trace: deadlocks, mismatches, lost messages",
      .description =
          "Looks for faults in the traced program, also those that this run got away with, and in the trace "
          "of a\n"
          "run that hung or crashed. What is certain is an error, and the rest a note. Exits 1 if there is "
          "an error.",
      .examples = {"ti check ti-trace", "ti check ti-trace --format sarif > findings.sarif"},
      .options = trace_options() +
                 std::vector<Option>{{"--format", "FORMAT", "Text is the default", {"text", "json", "sarif"}},
                                     {"--json", "", "The same as --format json"}},
      .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::check_command
