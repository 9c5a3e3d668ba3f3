#include <fmt/core.h>

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/trace_options.h"

namespace ti::cli::pack_command {
namespace {

int run(const Arguments& arguments) {
  std::unique_ptr<Trace> trace = open_trace(arguments);
  Output output(arguments.text("--output"), packed_trace_kind, inputs_of(arguments, *trace));
  Warnings warnings;
  std::string summary = with_warnings(warnings, [&] { return pack_into(output, *trace, warnings); });
  fmt::print(stream_beside(output), "{}\n", summary);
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
