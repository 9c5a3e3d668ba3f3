// What a simulator that knows only world ranks, tags and point-to-point messages is told about one rank.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/action.h"

namespace ti::messages {

struct Message {
  bool is_send = false;
  // The peer is a world rank or any_source. A receive has the size of the message that it will match,
  // unless a wildcard makes that unknown.
  Side side;
  bool polls = false;  // A receive that SimGrid's text gave a negative count.
};

struct Handle {
  uint64_t id = 0;
  RequestKey key;
};
using Handles = std::vector<Handle>;

// By default it discards everything.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void start_rank(Rank, double /*flops_a_second*/) {}
  virtual void end_rank() {}
  // Comes before all that an action lowers to.
  virtual void start_action(const Action&) {}
  // An init, a finalize, a sendrecv with tag 0, or a collective that Target::keeps, in world ranks. A
  // collective's amount is in seconds.
  virtual void pass(const Action&) {}

  virtual void compute(double /*seconds*/) {}
  virtual void sleep(double /*seconds*/) {}
  virtual void transfer(const Message&) {}
  virtual Handle post(const Message&) { return {}; }
  virtual void wait(const Handles&) {}
  virtual void test(const Handle&) {}

  // What comes between the two runs beside the rank. It has ended when the handles have.
  virtual void start_background() {}
  virtual Handles end_background() { return {}; }
};

// What the simulator can do beyond messages.
struct Target {
  // Whether it replays this blocking collective of all ranks itself. Null if it has no collectives, and
  // then no sendrecv either.
  bool (*keeps)(const Action& collective, Rank ranks) = nullptr;
  bool has_background = false;
  bool has_tests = false;
};

}  // namespace ti::messages
