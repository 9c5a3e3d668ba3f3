#include "export/formats.h"

namespace ti {

std::span<const ExportFormat> export_formats() {
  static constexpr ExportFormat formats[] = {
      {"simgrid", "a folder with index.txt, which 'smpirun -replay' replays", export_simgrid},
      {"goal", "a schedule for LogGOPSim", export_goal},
  };
  return formats;
}

}  // namespace ti
