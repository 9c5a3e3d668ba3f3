// Jacobi sweeps over a three-dimensional grid, cut into slabs that swap their faces.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 64, face = side * side, depth = 48, steps = 80, sweeps_per_swap = 4 };

static void sweep(const double* grid, double* next) {
  for (int i = face; i < (depth + 1) * face; ++i)
    next[i] =
        (grid[i - 1] + grid[i + 1] + grid[i - side] + grid[i + side] + grid[i - face] + grid[i + face]) / 6;
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int below = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int above = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
  static double grid[(depth + 2) * face], next[(depth + 2) * face];
  for (int i = 0; i < (depth + 2) * face; ++i) grid[i] = next[i] = 1 + i % 7;

  for (int step = 0; step < steps; ++step) {
    MPI_Request requests[4];
    MPI_Irecv(grid, face, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(grid + (depth + 1) * face, face, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(grid + face, face, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(grid + depth * face, face, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < sweeps_per_swap; i += 2) {
      sweep(grid, next);
      sweep(next, grid);
    }
  }
  if (rank == 0) printf("%g\n", grid[depth / 2 * face]);
  MPI_Finalize();
}
