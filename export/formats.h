// The formats of `ti export`. A new one is a file with its function, and a row in formats.cpp.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "export/selection.h"
#include "replay/scenario.h"
#include "support/output.h"
#include "trace/trace.h"

namespace ti {

struct ExportJob {
  const Trace& trace;
  const Scenario& scenario;
  std::string output;              // Where to write: a new file or an empty folder, as the format has it.
  Warnings& warnings;              // For all that the format cannot keep.
  bool collective_arrows = false;  // A timeline also shows the messages inside collectives.
  std::string destination;         // The name that the output will have once it is whole.
  RunSelection selection;
};

// Writes the export, and gives a line or two that tell the user what to do with it.
using Exporter = std::string(const ExportJob& job);

struct ExportFormat {
  std::string_view name;
  std::string_view description;
  Exporter* write;
  OutputKind kind;
};

std::span<const ExportFormat> export_formats();

Exporter export_simgrid;
Exporter export_goal;
Exporter export_perfetto;
Exporter export_paje;
Exporter export_otf2;
Exporter export_csv;

inline constexpr std::string_view csv_columns =
    "rank,begin,end,call,file,line,peer,bytes,received_bytes,communicator,waiting";

}  // namespace ti
