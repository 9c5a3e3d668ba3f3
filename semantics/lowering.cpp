#include "semantics/lowering.h"

namespace ti::semantics {
namespace {

constexpr int32_t exposed_tag = 1;
constexpr int32_t completed_tag = 2;

// Keep apart the contexts that one communicator's id gives.
enum Salt : uint64_t { window_salt = 1, collective_salt };

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ (hash >> 31) ^ 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9 + value;
  return (hash ^ (hash >> 29)) * 0x94d049bb133111eb;
}

uint64_t window_of(const Action& action) { return mix(action.comm->id(), window_salt); }

void lower_rma(Rank rank, const Action& action, Primitives& out) {
  Rank target = world_peer(rank, action, action.send.peer);
  bool fetches = action.rma == Rma::get || action.rma == Rma::get_accumulate;
  Keep last = action.has(flag::nonblocking) ? Keep::request : Keep::window;
  if (action.rma != Rma::get)
    out.put({window_of(action), target, 0, action.send.bytes(), fetches ? Keep::window : last});
  if (fetches) out.get({window_of(action), target, 0, action.recv.bytes(), last});
}

}  // namespace

Lowering::Lowering(const TraceInfo& trace, Rank first, Rank end, const Library& library,
                   CollectiveIoTimes* io_times)
    : library_(library),
      io_times_(io_times),
      first_(first),
      world_(trace.ranks),
      schedule_(library.receives_first, library.cache_bytes),
      world_meetings_(end - first) {}

void Lowering::lower(Rank rank, const Action& action, Primitives& out) {
  if (lower_common(rank, action, out)) return;
  switch (action.kind) {
    case Kind::local: return out.compute();
    case Kind::sleep: return out.pause(action.seconds);
    case Kind::recv: {
      Transfer message = message_of(rank, action, action.recv, Keep::awaited);
      if (message.peer != proc_null) out.poll_for(message);
      message.keep = keep_of(action);
      out.recv(message);
      return out.settle();
    }
    case Kind::probe: out.probe(message_of(rank, action, action.recv, Keep::awaited)); return out.settle();
    case Kind::test_key:
      return out.test({action.has(flag::newest) ? Which::newest : Which::keyed, no_request, key_of(action)});
    case Kind::release: return out.release({Which::numbered, action.request});
    case Kind::rma: return lower_rma(rank, action, out);
    case Kind::sendrecv:
    case Kind::collective:
    case Kind::epoch:
    case Kind::io:
      if (action.has(flag::nonblocking)) out.begin_background();
      lower_blocking(rank, action, out);
      if (action.has(flag::nonblocking)) out.end_background();
      return;
    default: return out.note();
  }
}

void Lowering::lower_end(Rank rank, Primitives& out) {
  out.await({Which::last_of_each_key});
  out.settle();
  if (library_.barrier_at_end) lower_barrier(rank, world_, out);
}

// The calls that take several steps. Their nonblocking forms are the same steps, in the background.
void Lowering::lower_blocking(Rank rank, const Action& action, Primitives& out) {
  switch (action.kind) {
    case Kind::sendrecv: return lower_sendrecv(rank, action, out);
    case Kind::collective: return lower_collective(rank, action, out);
    case Kind::epoch: return lower_epoch(rank, action, out);
    default: return lower_io(rank, action, out);
  }
}

void Lowering::lower_sendrecv(Rank rank, const Action& action, Primitives& out) const {
  Transfer sent = message_of(rank, action, action.send, Keep::call);
  Transfer received = message_of(rank, action, action.recv, Keep::call);
  bool with_itself = sent.peer == rank && received.peer == rank && sent.tag == received.tag;
  if (with_itself && library_.skips_own_sendrecv && !action.has(flag::nonblocking)) return;
  if (library_.receives_first) out.recv(received);
  out.send(sent);
  if (!library_.receives_first) out.recv(received);
  out.await_posted();
  out.settle();
}

void Lowering::lower_barrier(Rank rank, const Communicator& comm, Primitives& out) {
  lower_collective(rank, {.kind = Kind::collective, .collective = Collective::barrier, .comm = &comm}, out);
}

void Lowering::lower_epoch(Rank rank, const Action& action, Primitives& out) {
  OpenEpochs& open = epochs_.of(rank, *action.comm);
  uint64_t window = window_of(action);
  Rank target = world_peer(rank, action, action.send.peer);
  std::set<Rank> group;
  if (action.lists != nullptr)
    for (Rank peer : action.lists->destinations) group.insert(world_peer(rank, action, peer));

  auto flush = [&](Rank towards, bool remote) {
    out.flush(window, towards, remote);
    out.settle();
  };
  auto notify = [&](const std::set<Rank>& peers, int32_t tag) {
    for (Rank peer : peers) out.send({window, peer, tag, 0, Keep::nowhere, Use::epoch, SendMode::buffered});
  };
  auto await_notices = [&](const std::set<Rank>& peers, int32_t tag) {
    for (Rank peer : peers) out.recv({window, peer, tag, 0, Keep::awaited, Use::epoch});
    out.settle();
  };
  switch (action.epoch) {
    case Epoch::fence:
      open.fenced = !action.has(flag::closing);
      flush(any_source, false);
      return lower_barrier(rank, *action.comm, out);
    case Epoch::post: return notify(open.origins = std::move(group), exposed_tag);
    case Epoch::start: return await_notices(open.targets = std::move(group), exposed_tag);
    case Epoch::complete:
      flush(any_source, false);
      return notify(std::exchange(open.targets, {}), completed_tag);
    case Epoch::wait: return await_notices(std::exchange(open.origins, {}), completed_tag);
    case Epoch::lock_exclusive:
    case Epoch::lock_shared:
      open.locked.insert(target);
      out.acquire(window, target, action.epoch == Epoch::lock_exclusive);
      if (action.epoch == Epoch::lock_shared) return;
      out.lock({window, target});
      return out.settle();
    case Epoch::unlock:
      open.locked.erase(target);
      flush(target, true);
      return out.unlock(window, target);
    case Epoch::flush: return flush(target, true);
    case Epoch::flush_local: return flush(target, false);
  }
}

void Lowering::lower_io(Rank rank, const Action& action, Primitives& out) {
  if (!action.has(flag::synchronising)) return out.pause(action.seconds);
  lower_barrier(rank, *action.comm, out);
  if (io_times_ != nullptr)
    out.pause(io_times_->seconds(*action.comm, collective_io_[{rank, action.comm->id()}]++));
}

// From all that the ranks must agree on. So ranks that disagree never match, and a replay ends with their
// calls named instead of with a time.
uint64_t Lowering::context_of(const Meeting& meeting) {
  const Action& call = meeting.collective;
  uint64_t context = mix(call.comm->id(), collective_salt + static_cast<uint64_t>(call.collective));
  if (!call.comm->is_inter()) {
    context = mix(context, call.root);
    bool has_one_size = call.collective <= Collective::exscan;
    if (has_one_size) context = mix(context, call.send.bytes());
  }
  return mix(context, meeting.number);
}

const std::vector<Step>& Lowering::plan(Rank rank, const Action& collective, int64_t page) {
  schedule_.cut_rounds(collective.has(flag::nonblocking) ? 0 : world_.size(), library_.rounds,
                       library_.has_like_routes);
  Rank size = collective.comm->size();
  bool merges = size >= least_ranks_merged &&
                library_.merged >= (collective.has(flag::nonblocking) ? Merged::all : Merged::blocking);
  schedule_.merge_exchanges(merges ? size : 0);
  if (!is_overlapped(collective)) return plan_page(rank, collective, page);
  Action blocking = collective;
  blocking.flags &= ~flag::nonblocking;
  return plan_page(rank, blocking, page);
}

const std::vector<Step>& Lowering::plan_page(Rank rank, const Action& collective, int64_t page) {
  const Communicator& comm = *collective.comm;
  // Planning a page may sum the call's lists, so with those a page grows with them.
  constexpr Rank few_rounds = 15;
  schedule_.turn_to(page, collective.lists != nullptr ? few_rounds + comm.size() / 32 : few_rounds);
  library_.collectives->plan({collective, comm.position_of(rank), comm.size()}, schedule_);
  schedule_.wait_all();
  return schedule_.steps();
}

}  // namespace ti::semantics
