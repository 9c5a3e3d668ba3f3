// Lines up the collective calls of each communicator, and compares them.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "analysis/check/run.h"

namespace ti::check {

class Sequence;

// One collective call, as all its ranks make it.
struct Meeting {
  struct Part {
    Call call;
    Action action;
    std::unique_ptr<Lists> lists;
    Rank position = 0;
    Operation* operation = nullptr;
  };

  // A member that has not come yet, as a world rank.
  Rank absentee();
  bool is_full() const;
  // Whether any library could let one of the parts go on although others are absent.
  bool could_pass(size_t place) const;
  // An earlier call differed, so the ranks' later calls are no longer lined up.
  bool out_of_step() const;

  Sequence* sequence = nullptr;
  uint64_t number = 0;
  std::vector<Part> parts;  // As they came.
  Rank first_absent = 0;    // A lower bound.
};

class Sequence {
 public:
  const Communicator* comm = nullptr;
  std::vector<uint64_t> calls_made;  // By position.
  std::deque<Meeting> open;
  uint64_t closed = 0;
  bool out_of_step = false;
};

class Meetings {
 public:
  explicit Meetings(Findings& findings) : findings_(findings) {}

  // The operation is a rank's call number `number` on the action's communicator.
  Meeting& join(const Action& action, uint64_t number, Operation& operation);
  // Compares the sizes of a full meeting, and forgets it.
  void close(Meeting& meeting);
  // At the end, for those that never filled. `has_ended` tells a rank that finished from one that could not.
  void conclude(const std::function<bool(Rank)>& has_ended);

 private:
  void compare_calls(Meeting& meeting);
  void compare_sizes(const Meeting& meeting);
  bool compare_pair(const Meeting::Part& from, const Meeting::Part& to);

  Findings& findings_;
  std::map<uint64_t, Sequence> sequences_;  // By communicator.
};

}  // namespace ti::check
