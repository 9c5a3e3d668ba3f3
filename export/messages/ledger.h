// What one rank's export must know about the others. A first pass over the trace fills it.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "trace/action.h"

namespace ti::messages {

// Messages that may match each other. Each channel gets a tag of its own.
struct Channel {
  enum class Use : uint8_t { user, collective, put, get, epoch };
  uint64_t comm = Communicator::world_id;
  Use use = Use::user;
  int32_t tag = 0;
  auto operator<=>(const Channel&) const = default;
};

// One direction of a one-sided call, as its target must join in.
struct Visit {
  Rank origin = 0;
  bool fetches = false;
  Side data;
};

// A target, a window, and the number of fences that the window has had.
using Exposure = std::tuple<Rank, uint64_t, uint64_t>;

class Ledger {
 public:
  // In the first pass.
  void note_send(Rank source, const Channel& channel, const Side& side);
  void note_channel(const Channel& channel);

  // In the second.
  int32_t tag_of(const Channel& channel) const;
  // The next message to `destination` from `side.peer`, if there is one.
  std::optional<Side> take_send(Rank destination, const Channel& channel, const Side& side);
  uint64_t unreceived() const;
  // Those of the target on which others make one-sided calls before any fence.
  std::vector<uint64_t> windows_visited(Rank target) const;
  bool has_extra_tags() const { return !channels_.empty(); }

  std::map<Exposure, std::vector<Visit>> visits;
  std::set<Rank> wildcard_receivers;
  // Some rank cannot hand a collective to the simulator, and the others cannot tell which.
  bool expands_every_collective = false;

 private:
  struct Run {
    int64_t count;
    const Datatype* type;
    uint64_t messages;
  };
  struct Queue {
    std::vector<Run> runs;
    size_t taken = 0;
  };

  std::map<std::tuple<Rank, Rank, Channel>, Queue> sends_;  // By destination and source.
  std::map<Channel, int32_t> channels_;                     // Those that cannot keep their tag, numbered.
  int32_t first_extra_tag_ = 1;                             // Tag 0 is sendRecv's.
};

}  // namespace ti::messages
