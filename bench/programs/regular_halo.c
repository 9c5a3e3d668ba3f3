// A periodic stencil in three dimensions, whose 5,000 steps are all alike.

#include <mpi.h>

enum { edge = 16, faces = 6, steps = 5000 };

static double cells[2][edge + 2][edge + 2][edge + 2];
static double leaving[faces][edge * edge];
static double arriving[faces][edge * edge];

static double relax(int from) {
  double sum = 0;
  for (int x = 1; x <= edge; x++) {
    for (int y = 1; y <= edge; y++) {
      for (int z = 1; z <= edge; z++) {
        double around = cells[from][x - 1][y][z] + cells[from][x + 1][y][z] + cells[from][x][y - 1][z] +
                        cells[from][x][y + 1][z] + cells[from][x][y][z - 1] + cells[from][x][y][z + 1];
        sum += cells[1 - from][x][y][z] = around / faces + arriving[0][z];
      }
    }
  }
  return sum;
}

int main(int argc, char** argv) {
  int ranks, extents[3] = {0}, periodic[3] = {1, 1, 1}, peers[faces];
  MPI_Comm grid;
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 3, extents);
  MPI_Cart_create(MPI_COMM_WORLD, 3, extents, periodic, 0, &grid);
  for (int face = 0; face < faces; face += 2)
    MPI_Cart_shift(grid, face / 2, 1, &peers[face], &peers[face + 1]);

  for (int step = 0; step < steps; step++) {
    MPI_Request requests[2 * faces];
    for (int face = 0; face < faces; face++)
      MPI_Irecv(arriving[face], edge * edge, MPI_DOUBLE, peers[face], face ^ 1, grid, &requests[face]);
    for (int face = 0; face < faces; face++)
      MPI_Isend(leaving[face], edge * edge, MPI_DOUBLE, peers[face], face, grid, &requests[faces + face]);
    MPI_Waitall(2 * faces, requests, MPI_STATUSES_IGNORE);
    double sum = relax(step % 2), total;
    MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, grid);
  }
  MPI_Finalize();
  return 0;
}
