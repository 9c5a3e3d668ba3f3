// A sweep in which each rank needs the edge of the one before it, block by block: a pipeline.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { edge = 1024, columns = 200, blocks = 25, sweeps = 4 };

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  static double flux[edge];
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    int direction = sweep % 2 == 0 ? 1 : -1;
    int from = rank - direction, to = rank + direction;
    for (int block = 0; block < blocks; ++block) {
      if (from >= 0 && from < size)
        MPI_Recv(flux, edge, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      for (int column = 0; column < columns; ++column)
        for (int i = 1; i < edge; ++i) flux[i] = sqrt(0.5 * (flux[i] + flux[i - 1]) + column);
      if (to >= 0 && to < size) MPI_Send(flux, edge, MPI_DOUBLE, to, 0, MPI_COMM_WORLD);
    }
  }
  if (rank == 0) printf("%g\n", flux[edge - 1]);
  MPI_Finalize();
}
