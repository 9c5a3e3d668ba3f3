// Heat flow in a square plate, by Jacobi iteration. Each rank owns a strip of rows.

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { width = 1024, steps = 200 };

typedef double Row[width];

static void exchange_edges(Row* plate, int rows, int above, int below) {
  MPI_Sendrecv(plate[1], width, MPI_DOUBLE, above, 0, plate[rows + 1], width, MPI_DOUBLE, below, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(plate[rows], width, MPI_DOUBLE, below, 1, plate[0], width, MPI_DOUBLE, above, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Returns the sum of the squared changes.
static double relax(Row* old, Row* next, int rows) {
  double change = 0;
  for (int y = 1; y <= rows; y++) {
    for (int x = 1; x < width - 1; x++) {
      next[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
      change += (next[y][x] - old[y][x]) * (next[y][x] - old[y][x]);
    }
  }
  return change;
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  int rows = width / ranks + (rank < width % ranks);

  Row* plates[2];
  for (int i = 0; i < 2; i++) {
    plates[i] = calloc(rows + 2, sizeof(Row));
    for (int y = 0; y < rows + 2; y++) plates[i][y][0] = 100;
  }

  double total = 0;
  for (int step = 0; step < steps; step++) {
    exchange_edges(plates[step % 2], rows, above, below);
    double change = relax(plates[step % 2], plates[1 - step % 2], rows);
    MPI_Allreduce(&change, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("residual after %d steps: %.4f\n", steps, sqrt(total));

  free(plates[0]);
  free(plates[1]);
  MPI_Finalize();
  return 0;
}
