// The state of a collective whose messages are merged.
#pragma once

#include <tsl/robin_map.h>

#include "replay/engine/post.h"
#include "replay/flow/precedents.h"

namespace ti::flow {

// A *cohort* is up to 64 ranks of a host, which all have its routes.
struct Seat {
  uint32_t cohort;
  uint32_t number;
};
// Of a communicator. Ranks are its positions.
struct Seating {
  std::vector<Seat> seats;
  std::vector<std::vector<Rank>> cohorts;
  tsl::robin_map<HostId, Rank> ranks_on_host;
};

struct Member {
  engine::Post* post = nullptr;
  bool has_joined = false;  // Its messages have been planned.
  uint16_t traits = 0;
  Exchange sends;
  std::vector<Rank> busy_ways;  // World ranks to which it has other messages under way, sorted.
  double joined = 0;
  double posted = 0;          // When it has posted its last message.
  uint32_t open = 0;          // Its bundles, and its messages that wait for an answer.
  size_t answered = 0;        // Of Call::comers.
  std::vector<Rank> answers;  // From those whose data it has yet to write.
  double last_answer = 0;
  double owed = 0;   // The overheads of all that it receives.
  double taken = 0;  // When it could have paid those, had it nothing else to do.
  Ending ending;
  double last_end = 0;          // Of a bundle.
  bool waits_to_leave = false;  // Until it attends, and takes in what has come.
};

struct Call {
  uint64_t context = 0;
  const Communicator* comm = nullptr;
  const Seating* seating = nullptr;
  std::vector<Member> members;
  // By cohort: whether it has had to hold a message for a rank on another host, and for one on its own.
  std::vector<std::array<bool, 2>> holds;
  std::vector<Rank> comers;         // In order.
  std::vector<Endpoint> endpoints;  // By member, if there is an observer.
  bool is_in_background = false;
  bool is_alone = false;  // So far, nothing else is under way.
  // While it has one, members only come, and join if they turn out not to follow it.
  std::shared_ptr<const Precedent> precedent;
  std::vector<Precedent::Member> record;  // While it is alone.
  Rank joined = 0;
  size_t open = 0;  // As for a member.
  double origin = 0;
  double wave_length = 0;
  double least_duration = 0;
  tsl::robin_map<LinkId, double> busy_seconds;
  tsl::robin_map<HostId, bool> hosts_counted;
};

}  // namespace ti::flow
