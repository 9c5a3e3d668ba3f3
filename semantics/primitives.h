// The few operations that every MPI call comes down to. Lowering says which ones an action is. Replay gives
// them times, check looks for faults in them, and an export writes them down.
//
// A primitive concerns the rank and the action that are being lowered. Its peers are world ranks.
#pragma once

#include <cstdint>

#include "semantics/schedule.h"
#include "trace/action.h"

namespace ti::semantics {

// What will wait for an operation that is being posted.
enum class Keep : uint8_t {
  awaited,  // The next settle().
  call,     // A later await_posted() or await_oldest() of the same action.
  request,  // A later action: it goes to Requests::keep(), under the action's `request`.
  window,   // A later flush(): it goes to Requests::keep_in_window().
  nowhere,
};

// Whose message it is.
enum class Use : uint8_t {
  program,     // The action's own `send` or `recv`.
  collective,  // A step of the library's algorithm. A receive has no size, and takes any.
  epoch,       // An empty notice that an epoch has opened or closed.
};

struct Transfer {
  uint64_t context = 0;  // As in Envelope.
  Rank peer = 0;         // May be any_source. With proc_null nothing moves, and it is complete at once.
  int32_t tag = 0;
  int64_t bytes = 0;
  Keep keep = Keep::awaited;
  Use use = Use::program;
  SendMode mode = SendMode::standard;
  bool is_paced = false;  // As in Schedule.
};

enum class Which : uint8_t {
  numbered,
  keyed,   // The oldest with the key.
  newest,  // Of those that have only a key.
  all,
  last_of_each_key,  // What SimGrid waits for as a rank ends.
};

// Some of a rank's requests, for Requests::take().
struct Selection {
  Which which = Which::all;
  int32_t number = no_request;
  RequestKey key = {};
};

// A rank's part in a call that all members of a communicator make.
struct Meeting {
  const Action& collective;  // The action itself, or the barrier inside a fence or collective I/O.
  uint64_t number;           // How many the rank has joined before on this communicator.
};

class Primitives {
 public:
  virtual ~Primitives() = default;

  // The action's `amount`: that of compute, of a local call, or of a collective after its messages.
  virtual void compute() = 0;
  // Sleep or file I/O, for as long as it took in the recording.
  virtual void pause(double seconds) = 0;
  // A Step::Op::reduce, copy or pack inside a collective.
  virtual void handle(Step::Op op, int64_t bytes) = 0;

  // These post an operation and return.
  virtual void send(const Transfer& message) = 0;
  virtual void recv(const Transfer& message) = 0;
  virtual void probe(const Transfer& message) = 0;  // Complete once such a message is there; leaves it.
  virtual void put(const Transfer& data) = 0;
  virtual void get(const Transfer& data) = 0;
  virtual void lock(const Transfer& target) = 0;  // The round trip that asks for an exclusive one.
  // These two are for those who keep track of who holds a lock. The first blocks. All targets are any_source.
  virtual void acquire(uint64_t /*window*/, Rank /*target*/, bool /*exclusive*/) {}
  virtual void unlock(uint64_t /*window*/, Rank /*target*/) {}
  // As SimGrid's text does before a receive of unknown size: probes again and again until the message is
  // there.
  virtual void poll_for(const Transfer& message) = 0;

  // Lowering::expand() gives the meeting's messages to those who want them. It blocks.
  virtual void meet(const Meeting& meeting) = 0;

  // These add to what the next settle() waits for.
  virtual void await(const Selection& requests) = 0;
  virtual void await_posted() = 0;  // All that has Keep::call.
  virtual void await_oldest() = 0;  // The oldest of those.
  // For Requests::take_from_window(). If `remote`, the origin must also know that the data has arrived.
  virtual void flush(uint64_t window, Rank target, bool remote) = 0;
  // Blocks until all that is awaited is complete.
  virtual void settle() = 0;

  // One of SimGrid's tests, whose outcome the trace does not have. The request stays, as the newest.
  virtual void test(const Selection& request) = 0;
  // Nothing will wait for the request.
  virtual void release(const Selection& request) = 0;

  // What comes between the two runs beside the rank, as the action's request. It is the whole action.
  virtual void begin_background() = 0;
  virtual void end_background() = 0;

  // The action is none of the above: init, finalize, phase, poll, create, destroy, unmodelled or failed.
  virtual void note() = 0;
};

}  // namespace ti::semantics
