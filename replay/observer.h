// What a replay tells an analysis as it runs. Times are simulated seconds.
//
// A rank does one thing at a time on its own *track*, whose number is the rank. Each non-blocking collective
// runs on a further track. The segments of a track follow each other without gaps.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "semantics/schedule.h"

namespace ti {

using Track = uint64_t;

// An observer's own note on a track's state, which travels with a message.
using Mark = std::array<uint64_t, 4>;

// A point in a rank's program.
struct Endpoint {
  Rank rank = 0;
  Track track = 0;
  uint64_t action = 0;  // Counts the rank's actions from 0.
  const Site* site = nullptr;
  uint64_t line = 0;
  std::string_view call;  // call_name()
  double time = 0;        // When it was posted.
  Mark mark = {};         // Observer::mark() when it was posted.
};

enum class Traffic : uint8_t { point_to_point, collective, one_sided };

struct Message {
  Traffic traffic = Traffic::point_to_point;
  // Of a one-sided message, the target's end has its rank, and the rest from the origin's call.
  Endpoint sender;
  Endpoint receiver;
  const Communicator* comm = nullptr;
  int32_t tag = 0;
  int64_t bytes = 0;
  // The transfer could begin at `ready`: when the receiver posted if `receiver_late`, else when the sender
  // did. It takes `latency`, and `wire` at full bandwidth; what remains until `end` is contention.
  bool receiver_late = false;
  double ready = 0;
  double latency = 0;
  double wire = 0;
  double end = 0;
  bool is_example = false;  // Of those that Observer::sent_to_all() has told of.
};

enum class Activity : uint8_t {
  compute,   // Counts as compute.
  sleep,     // Counts as compute: sleeping and file I/O.
  overhead,  // Counts as transfer: the processor's share of a message.
  blocked,   // Waiting until `ready`, and transfer after it.
};

struct Segment {
  Rank rank = 0;
  Track track = 0;
  uint64_t action = 0;
  Activity activity = Activity::compute;
  double begin = 0;
  double end = 0;

  // The rest is for Activity::blocked. `end` is `cause->time` plus the message's transfer, if there is one.
  double ready = 0;                  // cause->time, brought into [begin, end].
  const Endpoint* cause = nullptr;   // May be earlier on this same track.
  const Message* message = nullptr;  // Null when the cause is the end of another track, or its unlock.
};

// Events come in time order on each track, but in no order between tracks. Pointers to events and an
// action's lists last for the call; sites, types and communicators as long as the trace.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void action_began(Rank /*rank*/, uint64_t /*index*/, const Action& /*action*/, double /*time*/) {}
  // The action has no lists any more.
  virtual void action_ended(Rank /*rank*/, uint64_t /*index*/, const Action& /*action*/, double /*time*/) {}
  virtual void track_began(Track /*track*/, const Endpoint& /*parent*/) {}
  virtual void track_ended(Track /*track*/) {}
  // Asked whenever a track posts something, and before a further track ends.
  virtual Mark mark(Track /*track*/, double /*time*/) { return {}; }
  // Never empty.
  virtual void segment(const Segment& /*segment*/) {}
  // Once for each message that arrives: when the receiver, or the origin of a one-sided message, has
  // completed it, in its action number `action`. Where nothing completes it, that is the posting action.
  virtual void delivered(const Message& /*message*/, uint64_t /*action*/, double /*time*/) {}

  // The rest comes only under shortcuts. What the rank does in a sample also stands for so many copies, which
  // follow it and which its clock lacks. A sample of steps may hold samples of a collective's rounds.
  virtual void sample_began(Rank /*rank*/, int64_t /*copies*/, double /*time*/) {}
  virtual void sample_ended(Rank /*rank*/, int64_t /*copies*/, double /*time*/) {}
  // As a collective begins: the rank's messages to all other members, of which only examples are delivered.
  virtual void sent_to_all(Rank /*rank*/, const Communicator& /*comm*/, const Exchange& /*sends*/) {}
};

}  // namespace ti
