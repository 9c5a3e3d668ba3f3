// Two levels, one after the other. One rank of each node, its *leader*, takes part between nodes.
#include "replay/collectives/algorithms.h"
#include "replay/collectives/levels.h"

namespace ti::collectives {
namespace {

// A rank's and the root's positions.
struct Seats {
  explicit Seats(const Call& call)
      : levels(*call.levels),
        node(levels.node_of(call.rank)),
        place(levels.place_of(call.rank)),
        root_node(levels.node_of(call.root)),
        root_place(levels.place_of(call.root)) {}

  const Levels& levels;
  Rank node;
  Rank place;
  Rank root_node;
  Rank root_place;
};

void pass_between(const Call& call, Rank from, Rank to, Schedule& schedule) {
  if (from == to) return;
  if (call.rank == from) schedule.send(to, call.bytes());
  if (call.rank == to) schedule.recv(from);
}

// Its element is all that one node has.
Call by_nodes(const Call& call, Collective kind, Rank root) {
  return call.phase(kind, root, Counts(call.count, 1).bytes(0, call.levels->size_of(0)));
}

}  // namespace

void barrier_leaders(const Call& call, Schedule& schedule) {
  plan_within_node(call, schedule);
  if (Seats(call).place == 0) plan_across_nodes(call, schedule);
  Call release = call;
  release.element_size = 1;
  plan_within_node(release.phase(Collective::bcast, 0, 1), schedule);
}

void barrier_on_each_level(const Call& call, Schedule& schedule) {
  plan_within_node(call, schedule);
  if (Seats(call).place == 0) plan_across_nodes(call, schedule);
  plan_within_node(call, schedule);
}

void bcast_leaders(const Call& call, Schedule& schedule) {
  Seats seats(call);
  pass_between(call, call.root, seats.levels.rank_at(seats.root_node, 0), schedule);
  if (seats.place == 0) plan_across_nodes(call.phase(call.kind, seats.root_node, call.count), schedule);
  plan_within_node(call.phase(call.kind, 0, call.count), schedule);
}

void bcast_own_node_first(const Call& call, Schedule& schedule) {
  Seats seats(call);
  if (seats.node == seats.root_node)
    plan_within_node(call.phase(call.kind, seats.root_place, call.count), schedule);
  if (seats.place == 0) plan_across_nodes(call.phase(call.kind, seats.root_node, call.count), schedule);
  if (seats.node != seats.root_node) plan_within_node(call.phase(call.kind, 0, call.count), schedule);
}

// Rank 0 gets the result, on whichever node the root is.
void reduce_leaders(const Call& call, Schedule& schedule) {
  plan_within_node(call.phase(call.kind, 0, call.count), schedule);
  if (Seats(call).place == 0) plan_across_nodes(call.phase(call.kind, 0, call.count), schedule);
  pass_between(call, 0, call.root, schedule);
}

void reduce_own_node_last(const Call& call, Schedule& schedule) {
  Seats seats(call);
  if (seats.node != seats.root_node) plan_within_node(call.phase(call.kind, 0, call.count), schedule);
  if (seats.place == 0) plan_across_nodes(call.phase(call.kind, seats.root_node, call.count), schedule);
  if (seats.node == seats.root_node)
    plan_within_node(call.phase(call.kind, seats.root_place, call.count), schedule);
}

void allreduce_leaders(const Call& call, Schedule& schedule) {
  plan_within_node(call.phase(Collective::reduce, 0, call.count), schedule);
  Call between = call.phase(call.kind, 0, call.count);
  between.in_place = true;
  if (Seats(call).place == 0) plan_across_nodes(between, schedule);
  plan_within_node(call.phase(Collective::bcast, 0, call.count), schedule);
}

// The leaders scan their nodes' totals, and each hands its result on to the next node.
void scan_leaders(const Call& call, Schedule& schedule) {
  Seats seats(call);
  const Levels& levels = seats.levels;
  plan_within_node(call, schedule);
  pass_between(call, levels.rank_at(seats.node, levels.size_of(seats.node) - 1),
               levels.rank_at(seats.node, 0), schedule);
  if (seats.place == 0) {
    plan_across_nodes(call, schedule);
    if (seats.node + 1 < levels.nodes()) schedule.isend(levels.rank_at(seats.node + 1, 0), call.bytes());
    if (seats.node > 0) schedule.irecv(levels.rank_at(seats.node - 1, 0));
    schedule.wait_all();
  }
  if (seats.node == 0) return;
  plan_within_node(call.phase(Collective::bcast, 0, call.count), schedule);
  schedule.reduce(call.bytes());
}

// In the rest, all nodes have as many ranks, and the leaders are those with the root's place.

void gather_leaders(const Call& call, Schedule& schedule) {
  Seats seats(call);
  plan_within_node(call.phase(call.kind, seats.root_place, call.count), schedule);
  if (seats.place == seats.root_place)
    plan_across_nodes(by_nodes(call, call.kind, seats.root_node), schedule);
}

void scatter_leaders(const Call& call, Schedule& schedule) {
  Seats seats(call);
  if (seats.place == seats.root_place)
    plan_across_nodes(by_nodes(call, call.kind, seats.root_node), schedule);
  plan_within_node(call.phase(call.kind, seats.root_place, call.count), schedule);
}

void allgather_leaders(const Call& call, Schedule& schedule) {
  plan_within_node(call.phase(Collective::gather, 0, call.count), schedule);
  if (Seats(call).place == 0) plan_across_nodes(by_nodes(call, call.kind, 0), schedule);
  plan_within_node(call.phase(Collective::bcast, 0, Counts(call.count, 1).bytes(0, call.size)), schedule);
}

}  // namespace ti::collectives
