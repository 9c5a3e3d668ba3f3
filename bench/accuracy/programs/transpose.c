// Two-dimensional Walsh-Hadamard transforms: rows in place, and all-to-all transposes between. Its messages
// are above every eager limit.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 512, transposes = 8, passes = 16 };

static void transform(double* row) {
  for (int half = 1; half < side; half *= 2)
    for (int first = 0; first < side; first += 2 * half)
      for (int i = first; i < first + half; ++i) {
        double a = row[i], b = row[i + half];
        row[i] = (a + b) * 0.70710678118654752;
        row[i + half] = (a - b) * 0.70710678118654752;
      }
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int rows = side / size;
  static double matrix[side * side], packed[side * side], arrived[side * side];
  for (int i = 0; i < rows * side; ++i) matrix[i] = 1 + (i + rank) % 13;

  for (int step = 0; step < transposes; ++step) {
    for (int row = 0; row < rows; ++row) {
      for (int pass = 0; pass < passes; ++pass) transform(matrix + row * side);
      for (int column = 0; column < side; ++column) packed[column * rows + row] = matrix[row * side + column];
    }
    MPI_Alltoall(packed, rows * rows, MPI_DOUBLE, arrived, rows * rows, MPI_DOUBLE, MPI_COMM_WORLD);
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < side; ++column)
        matrix[row * side + column] = arrived[(column / rows * rows + row) * rows + column % rows];
  }
  if (rank == 0) printf("%g\n", matrix[1]);
  MPI_Finalize();
}
