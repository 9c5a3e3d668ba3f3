// Collective algorithms. Each appends one rank's steps, for any number of ranks from two up, in time that is
// proportional to its messages and to the count lists that the call brings.
#pragma once

#include "replay/collectives/call.h"

namespace ti::collectives {

// direct.cpp: every message goes straight to its destination, and all are posted at once.
void barrier_linear(const Call& call, Schedule& schedule);
void barrier_posted_at_once(const Call& call, Schedule& schedule);
void bcast_linear(const Call& call, Schedule& schedule);
void reduce_linear(const Call& call, Schedule& schedule);
void gather_linear(const Call& call, Schedule& schedule);
void scatter_linear(const Call& call, Schedule& schedule);
void allgather_linear(const Call& call, Schedule& schedule);
void allreduce_linear(const Call& call, Schedule& schedule);
void alltoall_linear(const Call& call, Schedule& schedule);
void alltoallv_linear(const Call& call, Schedule& schedule);
void reduce_scatter_linear(const Call& call, Schedule& schedule);
void scan_linear(const Call& call, Schedule& schedule);
// These send no empty message.
void gatherv_sparse(const Call& call, Schedule& schedule);
void scatterv_sparse(const Call& call, Schedule& schedule);
void alltoallv_sparse(const Call& call, Schedule& schedule);

// in_turn.cpp: every message goes straight to its destination, one after the other.
void reduce_in_turn(const Call& call, Schedule& schedule);
void gather_in_turn(const Call& call, Schedule& schedule);
void gather_on_request(const Call& call, Schedule& schedule);
void scatter_in_turn(const Call& call, Schedule& schedule);
void scan_chain(const Call& call, Schedule& schedule);
// These send no empty message.
void gatherv_in_turn(const Call& call, Schedule& schedule);
void scatterv_in_turn(const Call& call, Schedule& schedule);

// composed.cpp: one collective after another, each as the library does it.
void allreduce_reduce_bcast(const Call& call, Schedule& schedule);
void allgather_gather_bcast(const Call& call, Schedule& schedule);
void reduce_scatter_reduce_scatterv(const Call& call, Schedule& schedule);
void split_through_root(const Call& call, Schedule& schedule);
void split_by_allgather(const Call& call, Schedule& schedule);
void agree_on_context(const Call& call, Schedule& schedule);

// trees.cpp
void barrier_tree(const Call& call, Schedule& schedule);
void bcast_binomial(const Call& call, Schedule& schedule);
void bcast_doubling(const Call& call, Schedule& schedule);
void bcast_knomial(const Call& call, Schedule& schedule);
void bcast_binary(const Call& call, Schedule& schedule);
void bcast_split_binary(const Call& call, Schedule& schedule);
void bcast_chain(const Call& call, Schedule& schedule);
void bcast_pipeline(const Call& call, Schedule& schedule);
void reduce_binomial(const Call& call, Schedule& schedule);
void reduce_binary(const Call& call, Schedule& schedule);
void reduce_chain(const Call& call, Schedule& schedule);
void reduce_pipeline(const Call& call, Schedule& schedule);
void reduce_in_order(const Call& call, Schedule& schedule);
void gather_binomial(const Call& call, Schedule& schedule);
void scatter_binomial(const Call& call, Schedule& schedule);

// doubling.cpp: in round k, ranks that are 2^k apart swap all that they have.
void barrier_dissemination(const Call& call, Schedule& schedule);
void barrier_recursive_doubling(const Call& call, Schedule& schedule);
void allreduce_recursive_doubling(const Call& call, Schedule& schedule);
void allgather_recursive_doubling(const Call& call, Schedule& schedule);
void allgather_bruck(const Call& call, Schedule& schedule);
void bcast_scatter_doubling(const Call& call, Schedule& schedule);
void reduce_scatter_recursive_doubling(const Call& call, Schedule& schedule);
void scan_recursive_doubling(const Call& call, Schedule& schedule);

// halving.cpp: in each round, a rank hands half of the vector that it still reduces to a partner.
void reduce_rabenseifner(const Call& call, Schedule& schedule);
void allreduce_rabenseifner(const Call& call, Schedule& schedule);
// These two fold the ranks beyond a power of two in by whole vectors.
void reduce_halving(const Call& call, Schedule& schedule);
void allreduce_halving(const Call& call, Schedule& schedule);
void reduce_scatter_recursive_halving(const Call& call, Schedule& schedule);
void reduce_scatter_butterfly(const Call& call, Schedule& schedule);

// rings.cpp
void allgather_ring(const Call& call, Schedule& schedule);
void allgather_neighbor(const Call& call, Schedule& schedule);
void allreduce_ring(const Call& call, Schedule& schedule);
void bcast_scatter_ring(const Call& call, Schedule& schedule);
void reduce_scatter_ring(const Call& call, Schedule& schedule);

// alltoall.cpp
void alltoall_exchange(const Call& call, Schedule& schedule);
void alltoall_pairwise(const Call& call, Schedule& schedule);
void alltoall_bruck(const Call& call, Schedule& schedule);
void alltoall_batched(const Call& call, Schedule& schedule);
void reduce_scatter_pairwise(const Call& call, Schedule& schedule);

// leaders.cpp: these and the rest need Call::levels.
void barrier_leaders(const Call& call, Schedule& schedule);
void barrier_on_each_level(const Call& call, Schedule& schedule);
void bcast_leaders(const Call& call, Schedule& schedule);
void bcast_own_node_first(const Call& call, Schedule& schedule);
void reduce_leaders(const Call& call, Schedule& schedule);
void reduce_own_node_last(const Call& call, Schedule& schedule);
void allreduce_leaders(const Call& call, Schedule& schedule);
void scan_leaders(const Call& call, Schedule& schedule);
void gather_leaders(const Call& call, Schedule& schedule);
void scatter_leaders(const Call& call, Schedule& schedule);
void allgather_leaders(const Call& call, Schedule& schedule);

// segmented.cpp
void bcast_segmented(const Call& call, Schedule& schedule);
void reduce_segmented(const Call& call, Schedule& schedule);
void allreduce_segmented(const Call& call, Schedule& schedule);

}  // namespace ti::collectives
