#include "export/formats.h"

namespace ti {

std::span<const ExportFormat> export_formats() {
  static constexpr ExportFormat formats[] = {
      {"simgrid", "a folder with index.txt, which 'smpirun -replay' replays", export_simgrid},
      {"goal", "a schedule for LogGOPSim", export_goal},
      {"perfetto", "the simulated run as Chrome's trace-event JSON", export_perfetto},
      {"paje", "the simulated run as Paje text", export_paje},
      {"otf2", "the simulated run as a folder with traces.otf2", export_otf2},
  };
  return formats;
}

}  // namespace ti
