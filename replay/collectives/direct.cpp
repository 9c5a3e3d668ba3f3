#include "replay/collectives/algorithms.h"

namespace ti::collectives {
namespace {

void receive_from_others(const Call& call, Schedule& schedule) {
  for (Rank peer = 0; peer < call.size; ++peer)
    if (peer != call.rank) schedule.irecv(peer);
}

void send_to_others(const Call& call, const Counts& counts, Schedule& schedule) {
  for (Rank peer = 0; peer < call.size; ++peer)
    if (peer != call.rank) schedule.isend(peer, counts.bytes(peer));
}

void spread_from_root(const Call& call, const Counts& counts, Schedule& schedule) {
  call.rank == call.root ? send_to_others(call, counts, schedule) : schedule.irecv(call.root);
}

// True if the schedule takes the messages to and from all others as one step.
bool exchange_at_once(const Call& call, const Counts& counts, bool descends, Schedule& schedule) {
  Exchange* exchange = schedule.begin_exchange(call.size);
  if (exchange == nullptr) return false;
  // In the other kinds, what one rank sends says what all do.
  bool is_uniform = call.kind != Collective::alltoallv && call.kind != Collective::alltoallw &&
                    call.kind != Collective::allgatherv && counts.all_equal();
  exchange->descends = descends;
  exchange->bytes.resize(is_uniform ? 1 : call.size);
  for (Rank peer = 0; int64_t& bytes : exchange->bytes) bytes = counts.bytes(peer++);
  return true;
}

void exchange_in_order(const Call& call, const Counts& counts, Schedule& schedule) {
  if (exchange_at_once(call, counts, false, schedule)) return;
  receive_from_others(call, schedule);
  send_to_others(call, counts, schedule);
}

}  // namespace

void barrier_linear(const Call& call, Schedule& schedule) {
  if (call.rank > 0) {
    schedule.send(0, 0);
    return schedule.recv(0);
  }
  receive_from_others(call, schedule);
  schedule.wait_all();
  send_to_others(call, {}, schedule);
}

void barrier_posted_at_once(const Call& call, Schedule& schedule) {
  if (call.rank > 0) {
    schedule.isend(0, 0);
    return schedule.irecv(0);
  }
  receive_from_others(call, schedule);
  send_to_others(call, {}, schedule);
}

void bcast_linear(const Call& call, Schedule& schedule) {
  spread_from_root(call, {call.count, call.element_size}, schedule);
}

void scatter_linear(const Call& call, Schedule& schedule) { spread_from_root(call, call.send, schedule); }

void gather_linear(const Call& call, Schedule& schedule) {
  call.rank == call.root ? receive_from_others(call, schedule) : schedule.isend(call.root, call.bytes());
}

void reduce_linear(const Call& call, Schedule& schedule) {
  gather_linear(call, schedule);
  if (call.rank != call.root) return;
  schedule.wait_all();
  schedule.reduce(call.bytes(call.size - 1));
}

void allgather_linear(const Call& call, Schedule& schedule) {
  if (exchange_at_once(call, {call.count, call.element_size}, false, schedule)) return;
  for (Rank peer = 0; peer < call.size; ++peer) {
    if (peer == call.rank) continue;
    schedule.isend(peer, call.bytes());
    schedule.irecv(peer);
  }
}

void allreduce_linear(const Call& call, Schedule& schedule) {
  allgather_linear(call, schedule);
  schedule.wait_all();
  schedule.reduce(call.bytes(call.size - 1));
}

void alltoall_linear(const Call& call, Schedule& schedule) {
  schedule.copy(call.bytes());
  if (exchange_at_once(call, {call.count, call.element_size}, true, schedule)) return;
  for (Rank offset = 1; offset < call.size; ++offset) schedule.irecv(call.after(offset));
  for (Rank offset = 1; offset < call.size; ++offset) schedule.isend(call.after(-offset), call.bytes());
}

void alltoallv_linear(const Call& call, Schedule& schedule) {
  schedule.copy(call.send.bytes(call.rank));
  exchange_in_order(call, call.send, schedule);
}

void gatherv_sparse(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) {
    if (call.bytes() > 0) schedule.send(call.root, call.bytes());
    return;
  }
  for (Rank peer = 0; peer < call.size; ++peer)
    if (peer != call.rank && call.recv.bytes(peer) > 0) schedule.irecv(peer);
}

void scatterv_sparse(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) {
    if (call.bytes() > 0) schedule.recv(call.root);
    return;
  }
  for (Rank peer = 0; peer < call.size; ++peer)
    if (peer != call.rank && call.send.bytes(peer) > 0) schedule.isend(peer, call.send.bytes(peer));
}

void alltoallv_sparse(const Call& call, Schedule& schedule) {
  schedule.copy(call.send.bytes(call.rank));
  for (Rank peer = 0; peer < call.size; ++peer)
    if (peer != call.rank && call.recv.bytes(peer) > 0) schedule.irecv(peer);
  for (Rank peer = 0; peer < call.size; ++peer)
    if (peer != call.rank && call.send.bytes(peer) > 0) schedule.isend(peer, call.send.bytes(peer));
}

void reduce_scatter_linear(const Call& call, Schedule& schedule) {
  exchange_in_order(call, call.recv, schedule);
  schedule.wait_all();
  schedule.reduce(Counts(call.recv.bytes(call.rank), 1).bytes(1, call.size));
}

void scan_linear(const Call& call, Schedule& schedule) {
  for (Rank peer = 0; peer < call.rank; ++peer) schedule.irecv(peer);
  for (Rank peer = call.rank + 1; peer < call.size; ++peer) schedule.isend(peer, call.bytes());
  for (Rank peer = 1; peer < call.size; ++peer) schedule.wait_oldest();
  schedule.reduce(call.bytes(call.rank));
}

}  // namespace ti::collectives
