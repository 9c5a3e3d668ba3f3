#include "import/import.h"

#include "cli/command.h"
#include "cli/outputs.h"
#include "cli/progress.h"

namespace ti::cli::import_command {
namespace {

int run(const Arguments& arguments) {
  std::string path = arguments.text("TRACE");
  Output output(arguments.text("--output"), packed_trace_kind, {{"trace", path}});
  Warnings warnings;
  foreign::Run run(path, warnings);
  foreign::read_run(path, run);
  write_packed(output, run.info, warnings, [&](PackWriter& writer) {
    {
      ProgressLine progress("importing");
      foreign::make_actions(
          run, [&](const Action& action) { writer.add(action); },
          [&](Rank rank) {
            writer.end_rank();
            progress.update(static_cast<double>(rank) / run.info.ranks);
          });
    }
    print_warnings(run.unrecorded.lines());
  });
  return 0;
}

Command define() {
  return {.name = "import",
          .summary = "Turn an OTF2 or Paraver trace into one that every command reads",
          .description =
              "Reads a trace of Score-P or EZTrace (OTF2), or of Extrae (Paraver), and writes a packed "
              "trace. Time\n"
              "outside MPI becomes compute. A warning names each thing that the source lacks.",
          .examples = {"ti import scorep-run/traces.otf2 -o run.tip", "ti import app.prv.gz -o run.tip"},
          .options =
              {{"TRACE", "FILE", "An archive's .otf2 file, or a .prv file with its .pcf beside it", {}, true},
               {"-o,--output", "FILE", "The trace to write", {}, true}},
          .run = run};
}

const Registration registration(define);

}  // namespace
}  // namespace ti::cli::import_command
