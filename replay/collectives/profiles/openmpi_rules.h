// The algorithm that Open MPI 4.1.4 was observed to run for each number of ranks and each size, with its
// default settings and a commutative operation. Its variants that send the same messages are merged.
#pragma once

#include "replay/collectives/algorithms.h"

namespace ti::collectives::openmpi {

// It holds from this many ranks and bytes up, until a later rule does.
struct Rule {
  Rank ranks;
  int64_t bytes;
  Algorithm algorithm;
};

inline constexpr int64_t KiB = 1024;
inline constexpr int64_t MiB = 1024 * KiB;

// clang-format off
inline constexpr Rule barrier_rules[] = {
    {2, 0, barrier_recursive_doubling},
    {4, 0, barrier_linear},
    {8, 0, barrier_recursive_doubling},
    {64, 0, barrier_dissemination},
    {256, 0, barrier_tree},
    {512, 0, barrier_dissemination},
    {1024, 0, barrier_tree},
    {4096, 0, barrier_dissemination},
};

inline constexpr Rule bcast_rules[] = {
    {2, 0, bcast_chain}, {2, 32, bcast_binary}, {2, 256, bcast_chain}, {2, 512, bcast_knomial},
    {2, 1 * KiB, bcast_linear}, {2, 32 * KiB, bcast_binary}, {2, 128 * KiB, bcast_chain},
    {2, 256 * KiB, bcast_linear}, {2, 512 * KiB, bcast_doubling}, {2, 1 * MiB, bcast_binary},
    {4, 0, bcast_binary}, {4, 64, bcast_doubling}, {4, 128, bcast_binary}, {4, 2 * KiB, bcast_doubling},
    {4, 8 * KiB, bcast_linear}, {4, 1 * MiB, bcast_chain},
    {8, 0, bcast_knomial}, {8, 8, bcast_binary}, {8, 64, bcast_knomial}, {8, 4 * KiB, bcast_binary},
    {8, 16 * KiB, bcast_doubling}, {8, 32 * KiB, bcast_linear},
    {16, 0, bcast_knomial}, {16, 4 * KiB, bcast_doubling}, {16, 1 * MiB, bcast_scatter_doubling},
    {32, 0, bcast_doubling}, {32, 2 * KiB, bcast_knomial},
    {64, 0, bcast_knomial},
    {128, 0, bcast_doubling}, {128, 2, bcast_binary}, {128, 16 * KiB, bcast_linear},
    {128, 32 * KiB, bcast_binary}, {128, 64 * KiB, bcast_knomial},
    {256, 0, bcast_knomial}, {256, 16 * KiB, bcast_split_binary}, {256, 32 * KiB, bcast_knomial},
    {1024, 0, bcast_knomial}, {1024, 512 * KiB, bcast_scatter_doubling},
    {2048, 0, bcast_knomial}, {2048, 256 * KiB, bcast_scatter_doubling},
    {4096, 0, bcast_knomial}, {4096, 8 * KiB, bcast_binary}, {4096, 16 * KiB, bcast_knomial},
    {4096, 256 * KiB, bcast_scatter_doubling},
};

inline constexpr Rule reduce_rules[] = {
    {2, 0, reduce_rabenseifner}, {2, 8, reduce_binary}, {2, 16, reduce_chain}, {2, 32, reduce_in_turn},
    {2, 256 * KiB, reduce_chain},
    {4, 0, reduce_binary}, {4, 4 * KiB, reduce_chain}, {4, 64 * KiB, reduce_binomial},
    {4, 256 * KiB, reduce_in_turn}, {4, 512 * KiB, reduce_binomial}, {4, 1 * MiB, reduce_in_turn},
    {8, 0, reduce_binary}, {8, 8 * KiB, reduce_binomial},
    {16, 0, reduce_binary}, {16, 4 * KiB, reduce_binomial},
    {32, 0, reduce_binomial},
    {256, 0, reduce_binomial}, {256, 8 * KiB, reduce_in_order}, {256, 16 * KiB, reduce_binomial},
    {512, 0, reduce_binomial},
    {2048, 0, reduce_binomial}, {2048, 512, reduce_in_order}, {2048, 1 * KiB, reduce_binomial},
    {2048, 8 * KiB, reduce_in_order}, {2048, 16 * KiB, reduce_binomial},
    {4096, 0, reduce_binomial}, {4096, 16, reduce_in_order}, {4096, 32, reduce_binomial},
    {4096, 1 * KiB, reduce_in_order}, {4096, 2 * KiB, reduce_binomial}, {4096, 8 * KiB, reduce_in_order},
    {4096, 16 * KiB, reduce_binomial},
};

inline constexpr Rule allreduce_rules[] = {
    {2, 0, allreduce_ring}, {2, 8, allreduce_recursive_doubling}, {2, 4 * KiB, allreduce_ring},
    {2, 8 * KiB, allreduce_recursive_doubling}, {2, 16 * KiB, allreduce_ring},
    {2, 256 * KiB, allreduce_rabenseifner},
    {4, 0, allreduce_ring}, {4, 16, allreduce_recursive_doubling}, {4, 8 * KiB, allreduce_rabenseifner},
    {8, 0, allreduce_recursive_doubling}, {8, 8 * KiB, allreduce_rabenseifner},
    {16, 0, allreduce_ring}, {16, 64, allreduce_recursive_doubling}, {16, 4 * KiB, allreduce_rabenseifner},
    {32, 0, allreduce_ring}, {32, 128, allreduce_rabenseifner},
    {64, 0, allreduce_recursive_doubling}, {64, 256 * KiB, allreduce_rabenseifner},
    {128, 0, allreduce_reduce_bcast}, {128, 128 * KiB, allreduce_recursive_doubling},
    {128, 256 * KiB, allreduce_rabenseifner},
    {256, 0, allreduce_reduce_bcast}, {256, 4 * KiB, allreduce_rabenseifner},
    {512, 0, allreduce_reduce_bcast}, {512, 2 * KiB, allreduce_recursive_doubling},
    {512, 16 * KiB, allreduce_rabenseifner},
    {2048, 0, allreduce_reduce_bcast}, {2048, 2 * KiB, allreduce_ring},
    {2048, 4 * KiB, allreduce_recursive_doubling}, {2048, 16 * KiB, allreduce_rabenseifner},
    {4096, 0, allreduce_reduce_bcast}, {4096, 2 * KiB, allreduce_ring},
    {4096, 16 * KiB, allreduce_recursive_doubling}, {4096, 32 * KiB, allreduce_rabenseifner},
};

inline constexpr Rule gather_rules[] = {
    {2, 0, gather_on_request}, {2, 2, gather_in_turn}, {2, 4, gather_binomial}, {2, 32 * KiB, gather_in_turn},
    {2, 64 * KiB, gather_binomial}, {2, 128 * KiB, gather_on_request},
    {4, 0, gather_binomial}, {4, 1 * KiB, gather_in_turn}, {4, 8 * KiB, gather_binomial},
    {4, 32 * KiB, gather_in_turn}, {4, 256 * KiB, gather_on_request},
    {8, 0, gather_binomial},
    {256, 0, gather_binomial}, {256, 2 * KiB, gather_in_turn}, {256, 8 * KiB, gather_binomial},
    {512, 0, gather_binomial},
};

inline constexpr Rule scatter_rules[] = {
    {2, 0, scatter_linear}, {2, 2, scatter_in_turn}, {2, 128 * KiB, scatter_linear},
    {2, 256 * KiB, scatter_in_turn},
    {4, 0, scatter_binomial}, {4, 2 * KiB, scatter_in_turn}, {4, 4 * KiB, scatter_binomial},
    {4, 8 * KiB, scatter_in_turn}, {4, 32 * KiB, scatter_linear}, {4, 1 * MiB, scatter_in_turn},
    {8, 0, scatter_binomial}, {8, 16 * KiB, scatter_linear}, {8, 1 * MiB, scatter_in_turn},
    {16, 0, scatter_binomial}, {16, 16 * KiB, scatter_in_turn}, {16, 32 * KiB, scatter_linear},
    {32, 0, scatter_binomial}, {32, 512, scatter_linear}, {32, 8 * KiB, scatter_binomial},
    {32, 16 * KiB, scatter_linear},
    {64, 0, scatter_binomial}, {64, 512, scatter_linear},
};

inline constexpr Rule allgather_rules[] = {
    {2, 0, allgather_recursive_doubling},
    {32, 0, allgather_recursive_doubling}, {32, 1 * KiB, allgather_neighbor}, {32, 64 * KiB, allgather_ring},
    {64, 0, allgather_recursive_doubling}, {64, 512, allgather_neighbor}, {64, 64 * KiB, allgather_ring},
    {128, 0, allgather_recursive_doubling}, {128, 512, allgather_neighbor}, {128, 128 * KiB, allgather_ring},
    {128, 512 * KiB, allgather_neighbor}, {128, 1 * MiB, allgather_ring},
    {256, 0, allgather_recursive_doubling}, {256, 32, allgather_bruck},
    {256, 128, allgather_recursive_doubling}, {256, 1 * KiB, allgather_neighbor},
    {256, 128 * KiB, allgather_ring}, {256, 512 * KiB, allgather_neighbor}, {256, 1 * MiB, allgather_ring},
    {512, 0, allgather_recursive_doubling}, {512, 64, allgather_bruck},
    {512, 256, allgather_recursive_doubling}, {512, 2 * KiB, allgather_neighbor},
    {1024, 0, allgather_recursive_doubling}, {1024, 4, allgather_bruck},
    {1024, 8, allgather_recursive_doubling}, {1024, 16, allgather_bruck},
    {1024, 32, allgather_recursive_doubling}, {1024, 256, allgather_bruck},
    {1024, 512, allgather_recursive_doubling}, {1024, 4 * KiB, allgather_neighbor},
    {2048, 0, allgather_bruck}, {2048, 32, allgather_recursive_doubling}, {2048, 128, allgather_bruck},
    {2048, 512, allgather_recursive_doubling}, {2048, 4 * KiB, allgather_neighbor},
    {4096, 0, allgather_recursive_doubling}, {4096, 2, allgather_bruck},
    {4096, 8, allgather_recursive_doubling}, {4096, 16, allgather_bruck},
    {4096, 512, allgather_recursive_doubling}, {4096, 4 * KiB, allgather_neighbor},
};

inline constexpr Rule allgatherv_rules[] = {
    {2, 0, allgather_ring},
    {3, 0, allgather_gather_bcast}, {3, 256, allgather_neighbor}, {3, 4 * KiB, allgather_ring},
    {3, 8 * KiB, allgather_neighbor}, {3, 16 * KiB, allgather_bruck}, {3, 256 * KiB, allgather_neighbor},
    {8, 0, allgather_gather_bcast}, {8, 1 * KiB, allgather_bruck},
    {16, 0, allgather_gather_bcast}, {16, 128, allgather_bruck}, {16, 256 * KiB, allgather_ring},
    {32, 0, allgather_gather_bcast}, {32, 256, allgather_bruck}, {32, 8 * KiB, allgather_ring},
    {64, 0, allgather_gather_bcast}, {64, 256, allgather_bruck}, {64, 4 * KiB, allgather_ring},
    {128, 0, allgather_bruck}, {128, 1 * KiB, allgather_neighbor}, {128, 64 * KiB, allgather_ring},
    {256, 0, allgather_bruck}, {256, 1 * KiB, allgather_ring},
    {512, 0, allgather_bruck}, {512, 512, allgather_gather_bcast}, {512, 1 * KiB, allgather_bruck},
    {512, 4 * KiB, allgather_neighbor}, {512, 1 * MiB, allgather_ring},
    {1024, 0, allgather_bruck}, {1024, 4 * KiB, allgather_neighbor},
};

inline constexpr Rule alltoall_rules[] = {
    {2, 0, alltoall_pairwise}, {2, 32 * KiB, alltoall_linear}, {2, 256 * KiB, alltoall_pairwise},
    {3, 0, alltoall_linear}, {3, 512 * KiB, alltoall_pairwise}, {3, 1 * MiB, alltoall_linear},
    {8, 0, alltoall_linear},
    {16, 0, alltoall_linear}, {16, 4, alltoall_bruck}, {16, 512, alltoall_linear},
    {32, 0, alltoall_bruck}, {32, 512, alltoall_linear},
    {64, 0, alltoall_bruck}, {64, 1 * KiB, alltoall_linear}, {64, 256 * KiB, alltoall_pairwise},
    {256, 0, alltoall_bruck}, {256, 1 * KiB, alltoall_linear}, {256, 32 * KiB, alltoall_pairwise},
    {512, 0, alltoall_bruck}, {512, 512, alltoall_linear}, {512, 256 * KiB, alltoall_pairwise},
    {1024, 0, alltoall_bruck}, {1024, 512, alltoall_linear},
    {2048, 0, alltoall_bruck}, {2048, 1 * KiB, alltoall_linear},
    {4096, 0, alltoall_bruck}, {4096, 2 * KiB, alltoall_linear},
};

inline constexpr Rule alltoallv_rules[] = {
    {2, 0, alltoall_pairwise},
    {4, 0, alltoallv_linear},
    {64, 0, alltoall_pairwise},
    {128, 0, alltoallv_linear},
    {256, 0, alltoall_pairwise},
    {1024, 0, alltoallv_linear},
};

inline constexpr Rule reduce_scatter_rules[] = {
    {2, 0, reduce_scatter_ring}, {2, 64 * KiB, reduce_scatter_butterfly}, {2, 128 * KiB, reduce_scatter_ring},
    {4, 0, reduce_scatter_reduce_scatterv}, {4, 8, reduce_scatter_recursive_halving},
    {4, 256 * KiB, reduce_scatter_ring},
    {8, 0, reduce_scatter_recursive_halving}, {8, 256 * KiB, reduce_scatter_ring},
    {32, 0, reduce_scatter_reduce_scatterv}, {32, 64, reduce_scatter_recursive_halving},
    {32, 2 * KiB, reduce_scatter_butterfly}, {32, 512 * KiB, reduce_scatter_ring},
    {64, 0, reduce_scatter_reduce_scatterv}, {64, 256, reduce_scatter_recursive_halving},
    {64, 512, reduce_scatter_butterfly}, {64, 2 * KiB, reduce_scatter_recursive_halving},
    {64, 4 * KiB, reduce_scatter_butterfly},
    {128, 0, reduce_scatter_reduce_scatterv}, {128, 256, reduce_scatter_recursive_halving},
    {128, 512, reduce_scatter_butterfly},
    {256, 0, reduce_scatter_reduce_scatterv}, {256, 256, reduce_scatter_recursive_halving},
    {256, 1 * KiB, reduce_scatter_butterfly},
    {512, 0, reduce_scatter_reduce_scatterv}, {512, 512, reduce_scatter_recursive_halving},
    {512, 2 * KiB, reduce_scatter_butterfly}, {512, 8 * KiB, reduce_scatter_recursive_halving},
    {512, 16 * KiB, reduce_scatter_butterfly},
    {1024, 0, reduce_scatter_reduce_scatterv}, {1024, 512, reduce_scatter_recursive_halving},
    {1024, 4 * KiB, reduce_scatter_butterfly}, {1024, 16 * KiB, reduce_scatter_recursive_halving},
    {1024, 32 * KiB, reduce_scatter_butterfly},
    {2048, 0, reduce_scatter_reduce_scatterv}, {2048, 512, reduce_scatter_recursive_halving},
    {2048, 4 * KiB, reduce_scatter_butterfly},
    {4096, 0, reduce_scatter_reduce_scatterv}, {4096, 1 * KiB, reduce_scatter_recursive_halving},
    {4096, 8 * KiB, reduce_scatter_butterfly},
};

inline constexpr Rule reduce_scatter_block_rules[] = {
    {2, 0, reduce_scatter_recursive_doubling}, {2, 4, reduce_scatter_butterfly},
    {2, 8, reduce_scatter_recursive_halving}, {2, 16, reduce_scatter_butterfly},
    {2, 128, reduce_scatter_recursive_halving}, {2, 256, reduce_scatter_butterfly},
    {2, 4 * KiB, reduce_scatter_recursive_halving}, {2, 8 * KiB, reduce_scatter_butterfly},
    {2, 128 * KiB, reduce_scatter_reduce_scatterv},
    {4, 0, reduce_scatter_recursive_halving}, {4, 8, reduce_scatter_recursive_doubling},
    {4, 32, reduce_scatter_butterfly}, {4, 256, reduce_scatter_recursive_halving},
    {4, 8 * KiB, reduce_scatter_butterfly}, {4, 16 * KiB, reduce_scatter_recursive_halving},
    {4, 1 * MiB, reduce_scatter_reduce_scatterv},
    {8, 0, reduce_scatter_reduce_scatterv}, {8, 4, reduce_scatter_recursive_halving},
    {8, 32, reduce_scatter_butterfly}, {8, 128, reduce_scatter_recursive_halving},
    {8, 512 * KiB, reduce_scatter_reduce_scatterv}, {8, 4 * MiB, reduce_scatter_butterfly},
    {16, 0, reduce_scatter_reduce_scatterv}, {16, 32, reduce_scatter_recursive_halving},
    {16, 512 * KiB, reduce_scatter_reduce_scatterv}, {16, 2 * MiB, reduce_scatter_recursive_halving},
    {16, 4 * MiB, reduce_scatter_butterfly},
    {32, 0, reduce_scatter_recursive_halving}, {32, 4, reduce_scatter_reduce_scatterv},
    {32, 16, reduce_scatter_butterfly}, {32, 64 * KiB, reduce_scatter_reduce_scatterv},
    {32, 256 * KiB, reduce_scatter_butterfly},
};
// clang-format on

}  // namespace ti::collectives::openmpi
