// Pairs sends with receives, and checks each pair.
//
// A wildcard takes the message that it took in the recording, but only once nothing else can move. Any other
// message that it could take by then does not depend on it, so the two race.
#pragma once

#include <map>

#include "analysis/check/run.h"

namespace ti::check {

class Messages {
 public:
  Messages(Run& run, Findings& findings) : run_(run), findings_(findings) {}

  // For the rank's latest action. `role` is send, recv or probe.
  Operation* post(Rank rank, Operation::Role role, const semantics::Transfer& transfer);

  // Lets the wildcards that have their message go on. False if there are none.
  bool close_wildcards();
  // Whether a wildcard that took another message in the recording is open, and would take this one.
  bool has_open_wildcard_for(const Operation& send) const;

  void report_unreceived();

 private:
  // The receiver, the context, the tag as it was posted, and the age.
  using WildcardKey = std::tuple<Rank, uint64_t, int32_t, uint64_t>;
  static WildcardKey key_of(const Operation& wildcard);
  // The oldest few that would take the message, with the tag or with any.
  std::vector<const Operation*> open_wildcards_for(const Operation& send) const;

  void post_send(Operation* send);
  void post_recv(Operation* recv);
  void pair(Operation* send, Operation* recv);
  void compare(const Operation& send, const Operation& recv);
  void note_race(const Operation& recv, const Operation& rival);

  Run& run_;
  Findings& findings_;
  std::map<WildcardKey, const Operation*> open_wildcards_;
  std::vector<std::pair<Operation*, Operation*>> held_pairs_;  // Sends and the wildcards that take them.
};

}  // namespace ti::check
