#include "replay/collectives/algorithms.h"

namespace ti::collectives {

// From the last rank down, which keeps the order of the operands.
void reduce_in_turn(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) return schedule.send(call.root, call.bytes());
  for (Rank peer = call.size - 1; peer >= 0; --peer) {
    if (peer != call.rank) schedule.recv(peer);
    if (peer != call.size - 1) schedule.reduce(call.bytes());
  }
}

void gather_in_turn(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) return schedule.send(call.root, call.bytes());
  for (Rank peer = 0; peer < call.size; ++peer)
    peer == call.rank ? schedule.copy(call.bytes()) : schedule.recv(peer);
}

// The root asks each rank for its block, so it is never flooded. An empty message closes the block.
void gather_on_request(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) {
    schedule.recv(call.root);
    schedule.send(call.root, call.bytes());
    return schedule.send(call.root, 0);
  }
  for (Rank peer = 0; peer < call.size; ++peer) {
    if (peer == call.rank) continue;
    schedule.irecv(peer);
    schedule.send(peer, 0);
    schedule.irecv(peer);
    schedule.wait_all();
  }
  schedule.copy(call.bytes());
}

void scatter_in_turn(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) return schedule.recv(call.root);
  for (Rank peer = 0; peer < call.size; ++peer)
    peer == call.rank ? schedule.copy(call.bytes()) : schedule.send(peer, call.send.bytes(peer));
}

void gatherv_in_turn(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) return gatherv_sparse(call, schedule);
  for (Rank peer = 0; peer < call.size; ++peer)
    if (call.recv.bytes(peer) > 0)
      peer == call.rank ? schedule.copy(call.recv.bytes(peer)) : schedule.recv(peer);
}

void scatterv_in_turn(const Call& call, Schedule& schedule) {
  if (call.rank != call.root) return scatterv_sparse(call, schedule);
  for (Rank peer = 0; peer < call.size; ++peer)
    if (int64_t bytes = call.send.bytes(peer); bytes > 0)
      peer == call.rank ? schedule.copy(bytes) : schedule.send(peer, bytes);
}

void scan_chain(const Call& call, Schedule& schedule) {
  if (call.rank > 0) {
    schedule.recv(call.rank - 1);
    schedule.reduce(call.bytes());
  }
  if (call.rank + 1 < call.size) schedule.send(call.rank + 1, call.bytes());
}

}  // namespace ti::collectives
