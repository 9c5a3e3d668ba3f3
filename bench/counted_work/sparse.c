// Conjugate gradients on a sparse matrix in compressed rows: short inner loops with indirect loads.
#include <mpi.h>
#include <stdio.h>

enum { side = 150, rows = side * side, steps = 2500 };

static int first[rows + 1], column[5 * rows];
static double value[5 * rows], x[rows], residual[rows], direction[rows], product[rows];

static double dot(const double* a, const double* b) {
  double sum = 0;
  for (int i = 0; i < rows; ++i) sum += a[i] * b[i];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int offsets[] = {-side, -1, 0, 1, side};
  for (int row = 0, count = 0; row < rows; first[++row] = count)
    for (int k = 0; k < 5; ++k)
      if (row + offsets[k] >= 0 && row + offsets[k] < rows)
        column[count] = row + offsets[k], value[count++] = offsets[k] == 0 ? 4 : -1;

  double norm = 0;
  for (int step = 0; step < steps; ++step) {
    if (step % 100 == 0) {
      for (int i = 0; i < rows; ++i) x[i] = 0, residual[i] = direction[i] = 1 + i % 7;
      norm = dot(residual, residual);
    }
    for (int row = 0; row < rows; ++row) {
      double sum = 0;
      for (int k = first[row]; k < first[row + 1]; ++k) sum += value[k] * direction[column[k]];
      product[row] = sum;
    }
    double length = norm / dot(direction, product);
    for (int i = 0; i < rows; ++i) x[i] += length * direction[i], residual[i] -= length * product[i];
    double previous = norm;
    norm = dot(residual, residual);
    for (int i = 0; i < rows; ++i) direction[i] = residual[i] + norm / previous * direction[i];
  }
  printf("%g\n", x[rows / 2]);
  MPI_Finalize();
}
