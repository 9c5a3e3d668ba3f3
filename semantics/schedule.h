// A collective, as one rank's list of point-to-point steps.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/action.h"

namespace ti {

struct Step {
  enum class Op : uint8_t {
    isend,
    irecv,
    send,         // Posts, and waits for this message alone.
    recv,         // Likewise.
    wait_all,     // For all that is posted.
    wait_oldest,  // For the oldest isend or irecv that nothing has waited for.
    reduce,       // Combines `bytes` with the reduction's operation.
    copy,         // Copies `bytes` in memory.
  };
  Op op = Op::wait_all;
  Rank peer = 0;  // A position among the communicator's members.
  int64_t bytes = 0;
};

// Messages between two ranks match in the order that they were posted. The receiver's size is not checked.
// A schedule ends with an implied wait_all.
class Schedule {
 public:
  explicit Schedule(bool receives_first = false) : receives_first_(receives_first) {}

  void isend(Rank peer, int64_t bytes) { steps_.push_back({Step::Op::isend, peer, bytes}); }
  void irecv(Rank peer) { steps_.push_back({Step::Op::irecv, peer}); }
  void send(Rank peer, int64_t bytes) { steps_.push_back({Step::Op::send, peer, bytes}); }
  void recv(Rank peer) { steps_.push_back({Step::Op::recv, peer}); }
  void wait_all() { steps_.push_back({Step::Op::wait_all}); }
  void wait_oldest() { steps_.push_back({Step::Op::wait_oldest}); }
  void reduce(int64_t bytes) { steps_.push_back({Step::Op::reduce, 0, bytes}); }
  void copy(int64_t bytes) { steps_.push_back({Step::Op::copy, 0, bytes}); }

  void sendrecv(Rank destination, int64_t bytes, Rank source) {
    if (receives_first_) irecv(source);
    isend(destination, bytes);
    if (!receives_first_) irecv(source);
    wait_all();
  }

  std::vector<Step>& steps() { return steps_; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  bool receives_first_;
  std::vector<Step> steps_;
};

// One rank's view of a collective.
struct CollectiveCall {
  const Action& action;
  Rank rank;  // Its position among the communicator's members.
  Rank size;  // Their number.
};

// An MPI library's choice of collective algorithms. Immutable, and safe to share between threads.
class Collectives {
 public:
  virtual ~Collectives() = default;
  // Appends the rank's steps, for any Collective, blocking or not, on any communicator.
  virtual void plan(const CollectiveCall& call, Schedule& schedule) const = 0;
};

}  // namespace ti
