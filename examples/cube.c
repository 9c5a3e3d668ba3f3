// Diffusion in a periodic cube of a fixed size, which the ranks share as a 3-D grid.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { width = 192, steps = 10 };

static int cells[3];

static size_t at(int x, int y, int z) { return ((size_t)x * (cells[1] + 2) + y) * (cells[2] + 2) + z; }

// Copies the layer at `index` along `axis` to a buffer or from it, and returns its cells.
static int copy_layer(double* field, int axis, int index, double* buffer, int is_out) {
  int count = 0, place[3], u = (axis + 1) % 3, v = (axis + 2) % 3;
  place[axis] = index;
  for (place[u] = 1; place[u] <= cells[u]; place[u]++)
    for (place[v] = 1; place[v] <= cells[v]; place[v]++, count++) {
      double* cell = &field[at(place[0], place[1], place[2])];
      *(is_out ? &buffer[count] : cell) = is_out ? *cell : buffer[count];
    }
  return count;
}

static void exchange(double* field, MPI_Comm grid) {
  static double buffer[width * width];
  for (int side = 0; side < 6; side++) {
    int axis = side / 2, is_up = side % 2, from, to;
    MPI_Cart_shift(grid, axis, is_up ? 1 : -1, &from, &to);
    int count = copy_layer(field, axis, is_up ? cells[axis] : 1, buffer, 1);
    MPI_Sendrecv_replace(buffer, count, MPI_DOUBLE, to, 0, from, 0, grid, MPI_STATUS_IGNORE);
    copy_layer(field, axis, is_up ? 0 : cells[axis] + 1, buffer, 0);
  }
}

// Returns the sum of the new values.
static double diffuse(const double* old, double* next) {
  double sum = 0;
  for (int x = 1; x <= cells[0]; x++)
    for (int y = 1; y <= cells[1]; y++)
      for (int z = 1; z <= cells[2]; z++)
        sum += next[at(x, y, z)] = (old[at(x - 1, y, z)] + old[at(x + 1, y, z)] + old[at(x, y - 1, z)] +
                                    old[at(x, y + 1, z)] + old[at(x, y, z - 1)] + old[at(x, y, z + 1)]) /
                                   6;
  return sum;
}

int main(int argc, char** argv) {
  int rank, ranks, extents[3] = {0};
  MPI_Comm grid;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 3, extents);
  MPI_Cart_create(MPI_COMM_WORLD, 3, extents, (int[]){1, 1, 1}, 0, &grid);
  for (int axis = 0; axis < 3; axis++) cells[axis] = width / extents[axis];

  size_t size = at(cells[0] + 2, 0, 0);
  double* fields = malloc(2 * size * sizeof *fields);
  for (size_t i = 0; i < 2 * size; i++) fields[i] = rank == 0;

  double total = 0;
  for (int step = 0; step < steps; step++) {
    double* old = fields + step % 2 * size;
    exchange(old, grid);
    double sum = diffuse(old, fields + (1 - step % 2) * size);
    MPI_Allreduce(&sum, &total, 1, MPI_DOUBLE, MPI_SUM, grid);
  }
  if (rank == 0) printf("total after %d steps: %.0f\n", steps, total);

  MPI_Comm_free(&grid);
  MPI_Finalize();
  free(fields);
  return 0;
}
