// The tables in the saved output of the OSU Micro-Benchmarks and the Intel MPI Benchmarks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "replay/config/figures.h"

namespace ti::calibration {

struct PublishedTable {
  enum class Pattern : uint8_t {
    other,      // A collective, one-sided calls, or buffers on a GPU.
    ping_pong,  // The time one way.
    stream,     // The time for each message of all pairs,
    both_ways,  // and of both directions.
    ring,       // The time in which each rank sends to one neighbour and receives from the other.
  };

  Pattern pattern = Pattern::other;
  int64_t ranks = 2;
  config::Times times;
  bool is_intels = false;
  std::string file;
  bool within_node = false;  // Neither benchmark says so.
};

// Whatever is around and between the rows is passed over. Throws InputError if there is no table.
std::vector<PublishedTable> parse_published(std::string_view text, const std::string& file);

}  // namespace ti::calibration
