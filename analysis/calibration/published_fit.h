// From published tables to the figures of a machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/calibration/published.h"

namespace ti::calibration {

// What the user knows about the machine, and no table says.
struct KnownFacts {
  std::optional<int32_t> cores;
  std::optional<double> cards;
  std::optional<double> memory_bandwidth;
  std::optional<Transport> transport;
};

struct PublishedFit {
  config::MachineFigures figures;
  std::optional<int32_t> cores;
  // For people.
  std::vector<std::string> found;
  std::vector<std::string> assumed;
  std::vector<std::string> unused;  // Files that have only tables of other benchmarks.
};

// Throws InputError if no table is of a ping-pong or a stream.
PublishedFit fit_published(std::vector<PublishedTable> tables, const KnownFacts& known);

// A platform that SimGrid also accepts.
std::string platform_xml(const PublishedFit& fit, uint32_t nodes);

}  // namespace ti::calibration
