// Turns actions into primitives. All that MPI's calls mean is here; what they cost is not.
//
// The calls that nearly every trace is made of are templates, so that a replay can inline its own primitives.
// Other users call lower().
#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "semantics/epochs.h"
#include "semantics/io_times.h"
#include "semantics/primitives.h"
#include "support/inline.h"

namespace ti::semantics {

// Which exchanges are one step.
enum class Merged : uint8_t { none, blocking, all };
inline constexpr Rank least_ranks_merged = 64;

// What MPI leaves to the library.
struct Library {
  const Collectives* collectives = nullptr;  // Only expand() needs them.
  bool receives_first = false;               // A sendrecv posts its receive before its send.
  bool skips_own_sendrecv = false;           // One that a rank makes with itself is no message.
  bool barrier_at_end = false;
  int64_t cache_bytes = 0;  // Of a rank's core.
  CutShape rounds;          // How to cut a blocking collective of all ranks. `Out` then gets round_mark().
  bool has_like_routes = false;  // Between any two nodes.
  Merged merged = Merged::none;  // `Out` then gets exchange().
};

// The world rank that `rank` means by `peer` in the action's communicator. Wildcards and proc_null stay.
inline Rank world_peer(Rank rank, const Action& action, Rank peer) {
  return peer < 0 ? peer : action.comm->world_peer(rank, peer);
}

// A blocking call that another thread overlapped. It reads as nonblocking, but the other ranks' calls block.
inline bool is_overlapped(const Action& action) {
  return action.has(flag::nonblocking) && action.has(flag::timing_dependent);
}

class Lowering {
 public:
  // For ranks `first` to `end` - 1. Without `io_times`, collective I/O pauses for no time.
  Lowering(const TraceInfo& trace, Rank first, Rank end, const Library& library = {},
           CollectiveIoTimes* io_times = nullptr);

  // Each rank's actions come in order, and then its end.
  void lower(Rank rank, const Action& action, Primitives& out);
  void lower_end(Rank rank, Primitives& out);

  // As lower(), if the action is a common one. False, with nothing done, if not.
  template <class Out>
  bool lower_common(Rank rank, const Action& action, Out& out);

  // One page of the steps of the library's algorithm for the meeting, from 0. True if another follows.
  template <class Out>
  bool expand(Rank rank, const Meeting& meeting, int64_t page, Out& out);

  // As the actions lowered so far have left them.
  const OpenEpochs& epochs(Rank rank, const Communicator& window) { return epochs_.of(rank, window); }

 private:
  static Keep keep_of(const Action& action) {
    return action.has(flag::nonblocking) ? Keep::request : Keep::awaited;
  }
  TI_INLINE static Transfer message_of(Rank rank, const Action& action, const Side& side, Keep keep) {
    Rank peer = action.has(flag::cancelled) ? proc_null : world_peer(rank, action, side.peer);
    return {action.comm->id(), peer, side.tag, side.bytes(), keep, Use::program, action.mode};
  }
  // For a wait_key or a test_key.
  static RequestKey key_of(const Action& action) {
    return {action.recv.peer, action.send.peer, action.send.tag};
  }
  template <class Out>
  static void lower_wait(const Action& action, Out& out);
  template <class Out>
  void lower_collective(Rank rank, const Action& action, Out& out);

  void lower_blocking(Rank rank, const Action& action, Primitives& out);
  void lower_sendrecv(Rank rank, const Action& action, Primitives& out) const;
  void lower_epoch(Rank rank, const Action& action, Primitives& out);
  void lower_io(Rank rank, const Action& action, Primitives& out);
  void lower_barrier(Rank rank, const Communicator& comm, Primitives& out);

  uint64_t count_meeting(Rank rank, const Communicator& comm) {
    return comm.is_world() ? world_meetings_[rank - first_]++ : meetings_[{rank, comm.id()}]++;
  }
  static uint64_t context_of(const Meeting& meeting);
  const std::vector<Step>& plan(Rank rank, const Action& collective, int64_t page);
  const std::vector<Step>& plan_page(Rank rank, const Action& collective, int64_t page);

  struct Membership {
    Rank rank;
    uint64_t comm;
    bool operator==(const Membership&) const = default;
  };
  struct Hash {
    size_t operator()(const Membership& key) const { return key.comm * 0x9e3779b97f4a7c15 + key.rank; }
  };
  using Counts = std::unordered_map<Membership, uint64_t, Hash>;

  Library library_;
  CollectiveIoTimes* io_times_;
  Rank first_;
  Communicator world_;
  Schedule schedule_;
  Epochs epochs_;
  // How many each rank has begun.
  std::vector<uint64_t> world_meetings_;
  Counts meetings_;
  Counts collective_io_;
};

template <class Out>
TI_INLINE bool Lowering::lower_common(Rank rank, const Action& action, Out& out) {
  switch (action.kind) {
    case Kind::compute: out.compute(); return true;
    case Kind::send:
      out.send(message_of(rank, action, action.send, keep_of(action)));
      if (!action.has(flag::nonblocking)) out.settle();
      return true;
    case Kind::recv:
      if (action.recv.count == unknown_size) return false;
      out.recv(message_of(rank, action, action.recv, keep_of(action)));
      if (!action.has(flag::nonblocking)) out.settle();
      return true;
    case Kind::wait:
    case Kind::wait_key:
    case Kind::wait_all: lower_wait(action, out); return true;
    case Kind::collective:
      if (action.has(flag::nonblocking)) return false;
      lower_collective(rank, action, out);
      return true;
    default: return false;
  }
}

template <class Out>
TI_INLINE void Lowering::lower_wait(const Action& action, Out& out) {
  if (action.kind == Kind::wait_key) {
    action.has(flag::newest) ? out.await({Which::newest})
                             : out.await({Which::keyed, no_request, key_of(action)});
  } else if (action.lists != nullptr) {
    for (const RequestKey& key : action.lists->keys) out.await({.which = Which::keyed, .key = key});
    for (int32_t request : action.lists->requests) out.await({Which::numbered, request});
  } else if (action.kind == Kind::wait_all) {
    out.await({Which::all});
  }
  if (action.request != no_request) out.await({Which::numbered, action.request});
  out.settle();
}

template <class Out>
TI_INLINE void Lowering::lower_collective(Rank rank, const Action& action, Out& out) {
  out.meet({action, count_meeting(rank, *action.comm)});
  if (action.amount > 0) out.compute();
}

template <class Out>
TI_INLINE bool Lowering::expand(Rank rank, const Meeting& meeting, int64_t page, Out& out) {
  const Communicator& comm = *meeting.collective.comm;
  uint64_t context = context_of(meeting);
  bool has_posted = page > 0;  // Perhaps, on an earlier page.
  const std::vector<Step>& steps = plan(rank, meeting.collective, page);
  if constexpr (requires { out.expect_full_exchange(0); })
    if (Rank ranks = schedule_.ranks_in_full_exchange(); ranks != 0) out.expect_full_exchange(ranks);
  for (const Step& step : steps) {
    bool blocks = step.op == Step::Op::send || step.op == Step::Op::recv;
    Keep keep = blocks ? Keep::awaited : Keep::call;
    switch (step.op) {
      case Step::Op::isend:
      case Step::Op::send:
        out.send({context, comm.member(step.peer), 0, step.bytes, keep, Use::collective, SendMode::standard,
                  step.is_paced});
        has_posted |= !blocks;
        break;
      case Step::Op::irecv:
      case Step::Op::recv:
        out.recv({context, comm.member(step.peer), 0, 0, keep, Use::collective});
        has_posted |= !blocks;
        break;
      case Step::Op::reduce:
      case Step::Op::pack:
      case Step::Op::copy: out.handle(step.op, step.bytes); break;
      case Step::Op::exchange:
        if constexpr (requires { out.exchange(context, comm, schedule_.exchange()); })
          out.exchange(context, comm, schedule_.exchange());
        has_posted = true;
        break;
      case Step::Op::summary:
        if constexpr (requires { out.summary(comm, {}); }) out.summary(comm, {{step.bytes}});
        break;
      case Step::Op::mark:
        if constexpr (requires { out.round_mark(step); }) out.round_mark(step);
        break;
      case Step::Op::wait_oldest:
        out.await_oldest();
        blocks = true;
        break;
      case Step::Op::wait_all:
        blocks = std::exchange(has_posted, false);
        if (blocks) out.await_posted();
    }
    if (blocks) out.settle();
  }
  return schedule_.has_later_page();
}

}  // namespace ti::semantics
