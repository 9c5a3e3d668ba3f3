// What one part of the ranks adds to a prediction. Merging gives the same bits however the ranks are split.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "replay/engine/repeats.h"
#include "replay/replay.h"

namespace ti::engine {

struct StuckRank {
  // A message that it waits for.
  struct Need {
    bool is_send = false;
    Traffic traffic = Traffic::point_to_point;
    Rank peer = 0;  // A world rank or any_source.
    int32_t tag = 0;
    std::string where;  // Of the call that posted it.
  };

  Rank rank = 0;
  std::string doing;  // describe()
  std::string where;
  std::vector<Need> needs;
  bool names_its_need = false;  // `doing` has the peer and the tag.
  bool might_return = false;    // The run ended in a choice among requests, of which one is complete.
};

struct Tally {
  static constexpr size_t most_strays = 8;

  struct Counts {
    ExactSum compute, transfer, waiting;
    ExactSum counted_compute, timed_compute;
    uint64_t actions = 0;
    uint64_t messages = 0;
    uint64_t simulated_messages = 0;
    uint64_t unmodelled_calls = 0;
    uint64_t wildcard_receives = 0;
    uint64_t timing_dependent_calls = 0;
    uint64_t node_groups = 0;  // Communicators and windows of the ranks on a node.
    // Of the rank that ended last.
    double end = -1;
    double origin = 0;
    Rank last_rank = 0;
  };
  enum class Failure : uint8_t { none, program, input };

  Counts counts;
  std::map<int32_t, double> phases;
  Passages passages;
  std::vector<StuckRank> stuck;
  std::vector<Rank> cut_off;  // Those whose traces end before MPI_Finalize, in a trace that is incomplete.
  // Messages of collectives that nothing received: the ranks disagree about a call.
  std::vector<std::string> strays;
  Failure failure = Failure::none;
  std::string error;

  // `other` is of later ranks.
  void merge(Tally other);
};

// For the way between processes.
std::string serialise(const Tally& tally, const Warnings& warnings);
Tally deserialise(const std::string& bytes, Warnings& warnings);

}  // namespace ti::engine
