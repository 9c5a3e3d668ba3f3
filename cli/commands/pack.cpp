#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/trace_options.h"

namespace ti::cli::pack_command {
namespace {

int run(const Arguments& arguments) {
  std::unique_ptr<Trace> trace = open_trace(arguments);
  Output output(arguments.text("--output"), packed_trace_kind, inputs_of(arguments, *trace));
  Warnings warnings;
  write_packed(output, trace->info(), warnings, [&](PackWriter& writer) {
    ProgressLine progress("packing");
    std::unique_ptr<Reader> reader = trace->read_all(warnings);
    for (Rank rank = 0; rank < trace->info().ranks; ++rank) {
      writer.copy_rank(*trace, *reader, rank);
      progress.update(reader->progress());
    }
  });
  return 0;
}

Command define() {
  return {.name = "pack",
          .summary = "Turn any trace into one small file that replays fastest",
          .description =
              "Writes a trace in the packed form, which every command reads. It keeps every action, site, "
              "datatype\n"
              "and communicator, and the warnings of reading the original.",
          .examples = {"ti pack ti-trace -o run.tip"},
          .options =
              trace_options() + std::vector<Option>{{"-o,--output", "FILE", "The file to write", {}, true}},
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::pack_command
