#include <cstdio>

#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/trace_options.h"
#include "trace/text/writer.h"

namespace ti::cli::cat_command {
namespace {

bool print(const std::string& text) {
  return std::fwrite(text.data(), 1, text.size(), stdout) == text.size();
}

int run(const Arguments& arguments) {
  std::unique_ptr<Trace> trace = open_trace(arguments);
  std::optional<int64_t> only = arguments.integer("--rank", 0, trace->info().ranks - 1);
  Rank first = static_cast<Rank>(only.value_or(0));
  Rank end = only ? first + 1 : trace->info().ranks;

  Warnings warnings;
  std::unique_ptr<Reader> reader = trace->read(first, end, warnings);
  text::Writer writer(trace->info());
  bool writable = print(writer.header());
  Action action;
  for (Rank rank = first; rank < end; ++rank)
    while (writable && reader->next(rank, action)) writable = print(writer.lines(rank, action));
  print_warnings(warnings.lines());
  return 0;
}

Command define() {
  return {.name = "cat",
          .summary = "Print a trace as text",
          .description =
              "Prints any trace as SimGrid's Time-Independent text, one rank after another. What that "
              "syntax lacks\ngoes in key=value fields, so nothing is lost, and every ti command reads "
              "the text back.\nFor text that SimGrid itself replays, see 'ti export --format simgrid'.",
          .examples = {"ti cat ti-trace --rank 0 | less", "ti cat ti-trace > trace.txt"},
          .options = trace_options() + std::vector<Option>{{"--rank", "N", "Print only this rank"}},
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::cat_command
