#include "export/formats.h"

namespace ti {

std::span<const ExportFormat> export_formats() {
  static constexpr ExportFormat formats[] = {
      {"simgrid",
       "a folder with index.txt, which 'smpirun -replay' replays",
       export_simgrid,
       {"an export for SimGrid", "", "", "@(.ti-export|index.txt|rank-+([0-9]).txt)", ".ti-export"}},
      {"goal",
       "a schedule for LogGOPSim",
       export_goal,
       {"a GOAL schedule", "num_ranks ", "\n\nrank 0 {\nl1: "}},
      {"perfetto",
       "the simulated run as Chrome's trace-event JSON",
       export_perfetto,
       {"a timeline for Perfetto", R"({"displayTimeUnit":"ns","traceEvents":[)",
        R"("name":"process_name","args":{"name":"rank )"}},
      {"paje",
       "the simulated run as Paje text",
       export_paje,
       {"a Paje timeline from ti", "%EventDef", "\n% Site string\n"}},
      {"otf2",
       "the simulated run as a folder with traces.otf2",
       export_otf2,
       {"an OTF2 archive from ti", "", "ticc", "traces?(.otf2|.def|/+([0-9]).@(evt|def))", "traces.otf2"}},
      {"csv",
       "the simulated run as a table, with a row for each call",
       export_csv,
       {"a table of calls", csv_columns, ""}},
  };
  return formats;
}

}  // namespace ti
