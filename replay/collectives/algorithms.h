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

// composed.cpp: one collective after another, each as the library does it.
void allreduce_reduce_bcast(const Call& call, Schedule& schedule);
void reduce_scatter_reduce_scatterv(const Call& call, Schedule& schedule);
void split_through_root(const Call& call, Schedule& schedule);
void split_by_allgather(const Call& call, Schedule& schedule);
void agree_on_context(const Call& call, Schedule& schedule);

// bcast.cpp
void bcast_binomial(const Call& call, Schedule& schedule);

// alltoall.cpp
void alltoall_exchange(const Call& call, Schedule& schedule);
void alltoall_pairwise(const Call& call, Schedule& schedule);
void alltoall_bruck(const Call& call, Schedule& schedule);

// reduce_scatter.cpp
void reduce_scatter_pairwise(const Call& call, Schedule& schedule);
void reduce_scatter_recursive_doubling(const Call& call, Schedule& schedule);

}  // namespace ti::collectives
