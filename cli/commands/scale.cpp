#include <fmt/core.h>

#include <cmath>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/scenario_options.h"
#include "cli/table.h"
#include "cli/trace_options.h"
#include "cli/variations.h"
#include "export/report/plots.h"
#include "export/report/scaling_files.h"
#include "support/text.h"
#include "support/units.h"

namespace ti::cli::scale_command {
namespace {

double parse_count(std::string_view text) {
  double count = parse_number(text);
  if (count < 1 || count > max_ranks || count != std::floor(count))
    throw InputError(fmt::format("'{}' is not a whole number from 1 to {}", text, max_ranks));
  return count;
}

// Errors name the option.
template <class Read>
void for_each_item(const Arguments& arguments, const std::string& option, char separator, Read read) {
  try {
    for (const std::string& list : arguments.all(option))
      for (std::string_view item : split(list, separator)) read(item);
  } catch (const InputError& error) {
    throw InputError(option + ": " + error.what());
  }
}

scale::Steps read_steps(const Arguments& arguments) {
  constexpr int64_t most_steps = 1'000'000'000;
  std::string text = arguments.text("--steps");
  if (!text.ends_with('x')) return {arguments.integer("--steps", 1, most_steps)};
  scale::Steps steps;
  for_each_item(arguments, "--steps", '\n',
                [&](std::string_view item) { steps.factor = parse_count(item.substr(0, item.size() - 1)); });
  return steps;
}

scaling::Request read_request(const Arguments& arguments) {
  scaling::Request request{.scenario = read_scenario_options(arguments),
                           .threads = read_threads(arguments, 1)};
  for_each_item(arguments, "--ranks", ',', [&](std::string_view item) {
    std::vector<double> counts = expand_whole_numbers(item, parse_count);
    for (double count : counts)
      request.counts.push_back({static_cast<Rank>(std::lround(count)), counts.size() > 1});
  });
  if (arguments.has("--grid")) {
    std::vector<int64_t> extents;
    for_each_item(arguments, "--grid", 'x',
                  [&](std::string_view item) { extents.push_back(std::lround(parse_count(item))); });
    std::optional<scale::Grid> grid = request.target.grid = scale::grid_from(extents);
    if (!grid || grid->ranks() > max_ranks)
      throw InputError(
          fmt::format("--grid takes one to four extents, with at most {} ranks in all", max_ranks));
    if (request.counts.size() > 1 || (!request.counts.empty() && request.counts[0].ranks != grid->ranks()))
      throw InputError(
          fmt::format("--grid {} has {} ranks, and --ranks asks for others", grid->text(), grid->ranks()));
    request.counts = {{grid->ranks()}};
  }
  request.target.size = arguments.positive("--size", parse_number);
  request.target.steps = read_steps(arguments);
  if (request.target.size && !arguments.has("--sizes"))
    throw InputError("--size needs --sizes, which gives the size of each recording");

  return request;
}

std::vector<scaling::LabelledTrace> open_recordings(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.all("TRACE");
  std::vector<double> sizes;
  for_each_item(arguments, "--sizes", ',', [&](std::string_view item) {
    if (sizes.emplace_back(parse_number(item)) <= 0) throw InputError("a size must be above zero");
  });
  if (!arguments.has("--sizes")) sizes.resize(paths.size(), 1);
  if (sizes.size() != paths.size())
    throw InputError(fmt::format("--sizes has {} for {}", counted(sizes.size(), "size"),
                                 counted(paths.size(), "recording")));
  std::vector<scaling::LabelledTrace> recordings;
  for (size_t i = 0; i < paths.size(); ++i)
    recordings.push_back({paths[i], open_to_replay(arguments, paths[i]), sizes[i]});
  return recordings;
}

void print_sentences(std::FILE* stream, const char* heading, const std::vector<std::string>& sentences) {
  for (const std::string& sentence : sentences)
    fmt::print(stream, "{:10}{}\n", std::exchange(heading, ""), printable(sentence));
}

void print_text(const scaling::Study& study) {
  fmt::print("{}:\n", scaling_heading(study));
  print_table(scaling_rows(study), ">>>>>>>>");
  if (!study.lines.empty()) fmt::print("\nLines that grow fastest:\n");
  for (const scaling::GrowingLine& line : study.lines) fmt::print("  {}\n", printable(line.text()));
  fmt::print("\n");
  print_sentences(stdout, "Platform:", {study.platform});
  print_sentences(stdout, "Basis:", study.basis);
}

struct Outputs {
  Outputs(const Arguments& arguments, const std::vector<Input>& inputs) {
    std::string path = arguments.text("--output");
    bool is_page = lower_case(path).ends_with(".html") || lower_case(path).ends_with(".htm");
    if (is_page && arguments.has("--html")) throw InputError("--html and -o both name a page");
    if (arguments.has("--output") && !is_page) trace.emplace(path, packed_trace_kind, inputs);
    if (arguments.has("--html") || is_page)
      page.emplace(arguments.text("--html", path), scaling_page_kind, inputs);
    if (arguments.has("--csv")) table.emplace(arguments.text("--csv"), scaling_table_kind, inputs);
    if (arguments.has("--plot")) plot.emplace(arguments.text("--plot"), scaling_plot_kind, inputs);
  }

  bool take_standard_output() const {
    return std::ranges::any_of(std::array{&trace, &page, &table, &plot},
                               [](const auto* output) { return *output && (*output)->is_standard_output(); });
  }

  std::optional<Output> trace, page, table, plot;
};

void report(const Arguments& arguments, const scaling::Study& study, Outputs& outputs,
            const Warnings& warnings) {
  if (outputs.table) outputs.table->write(scaling_as_csv(study));
  if (outputs.plot) outputs.plot->write(scaling_as_svg(study));
  if (outputs.page) outputs.page->write(scaling_as_page(study, warnings.lines()));
  if (arguments.has("--json"))
    fmt::print("{}\n", scaling_as_json(study, warnings.lines()));
  else if (!outputs.take_standard_output())
    print_text(study);
  for (std::optional<Output>* output : {&outputs.table, &outputs.plot, &outputs.page})
    if (*output) (*output)->commit();
}

int run(const Arguments& arguments) {
  scaling::Request request = read_request(arguments);
  std::vector<scaling::LabelledTrace> recordings = open_recordings(arguments);
  std::vector<Input> inputs;
  for (const scaling::LabelledTrace& recording : recordings)
    std::ranges::copy(inputs_of(arguments, *recording.trace, recording.name), std::back_inserter(inputs));
  Outputs outputs(arguments, inputs);
  bool changes_run = arguments.has("--size") || arguments.has("--steps");
  if (outputs.trace && request.counts.size() != 1 && !(request.counts.empty() && changes_run))
    throw InputError("-o writes one trace, so --ranks must be one number");
  request.wants_study =
      !outputs.trace || outputs.page || outputs.table || outputs.plot || arguments.has("--json");

  std::optional<ProgressLine> progress(std::in_place, "replaying");
  request.progress = [&](double share_done) { progress->update(share_done); };
  if (outputs.trace)
    request.take_trace = [&](const Trace& trace) {
      progress.reset();
      Warnings none;
      std::FILE* stream = request.wants_study ? stderr : stream_beside(*outputs.trace);
      fmt::print(stream, "{}\n", pack_into(*outputs.trace, trace, none));
      if (!request.wants_study) print_sentences(stream, "Basis:", trace.info().provenance);
    };
  Warnings warnings;
  std::optional<scaling::Study> study = with_warnings(warnings, [&] {
    auto result = scaling::study_scaling(std::move(recordings), request, warnings);
    progress.reset();
    return result;
  });
  if (study) report(arguments, *study, outputs, warnings);
  return 0;
}

Command define() {
  std::vector<Option> own = {
      {.names = "TRACE",
       .value = "TRACE",
       .help = "Three or more recordings of one program",
       .required = true,
       .repeatable = true},
      {"--ranks", "LIST", "The ranks to predict: 4096, a list, or a range that doubles, such as 512..32768"},
      {"--grid", "AxBxC",
       "The ranks as a grid, in the order of MPI_Cart_create (default: as even as can be)"},
      {"--sizes", "LIST", "The problem size of each recording, in their order"},
      {"--size", "N", "The problem size to predict"},
      {"--steps", "N", "The steps of the main loop; or 10x for ten times as many"},
      {"-o,--output", "FILE", "Write the trace for one number of ranks; or the page, if FILE ends in .html"},
      {"--html", "FILE", "Write a page with the plot and the table"},
      {"--csv", "FILE", "Write the table as CSV"},
      {"--plot", "FILE", "Write a plot as SVG"},
      {"--json", "", "Print the table as JSON"},
      {"--threads", "N", "Split the ranks over N threads (loggp)"}};
  std::ranges::copy_if(reading_options(), std::back_inserter(own),
                       [](const Option& option) { return option.names != "--np"; });
  return {
      .name = "scale",
      .summary = "Predict many ranks from recordings of few",
      .description =
          "Learns how a program's peers, loops, sizes and compute follow its ranks, from a series that you\n"
          "recorded strong or weak, and replays it on more. It checks itself on the largest recording, and\n"
          "exits 2 if the program follows no rule. Without --ranks it tabulates the recordings.",
      .examples = {"ti scale t8 t27 t64 --ranks 512..32768 --ranks-per-node 128 --plot scaling.svg",
                   "ti scale t8 t27 t64 --ranks 4096 --steps 2000 -o big.tip"},
      .options = own + scenario_options(),
      .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::scale_command
