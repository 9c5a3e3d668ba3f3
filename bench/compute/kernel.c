// usage: kernel KILOBYTES STEPS [even|slow|moving]
// A stencil with the same work on every rank. With `slow`, rank 1 has half as much again; with `moving`, each
// step has one rank with three times as much.

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static void relax(const double* from, double* to, long side, long rows) {
  for (long row = 0; row < rows; ++row) {
    long first = (1 + row % (side - 2)) * side;
    for (long i = first + 1; i < first + side - 1; ++i)
      to[i] = 0.25 * (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]);
  }
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  long side = lround(sqrt(atof(argv[1]) * 1000 / 2 / sizeof(double)));
  int steps = atoi(argv[2]);
  const char* pattern = argc > 3 ? argv[3] : "even";
  int is_slow = strcmp(pattern, "slow") == 0 && rank == 1;
  int moves = strcmp(pattern, "moving") == 0;
  double* grids[2];
  for (int grid = 0; grid < 2; ++grid) {
    grids[grid] = malloc(side * side * sizeof(double));
    for (long i = 0; i < side * side; ++i) grids[grid][i] = (double)(1 + i % 7);
  }
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Pcontrol(1);
  for (int step = 0; step < steps; ++step) {
    double* from = grids[step % 2];
    double* to = grids[1 - step % 2];
    MPI_Sendrecv(from + side, (int)side, MPI_DOUBLE, (rank + 1) % ranks, 0, from + side * (side - 1),
                 (int)side, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    long halves = is_slow ? 3 : moves && step % ranks == rank ? 6 : 2;
    relax(from, to, side, (side - 2) * halves / 2);
    MPI_Allreduce(MPI_IN_PLACE, to + side + 1, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Pcontrol(2);

  free(grids[0]);
  free(grids[1]);
  return MPI_Finalize();
}
