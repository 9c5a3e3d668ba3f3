// K-means clustering. It is all collectives: the centres go out, their sums come back, the labels are
// gathered.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { points = 1000, centres = 128, features = 32, steps = 40 };

static double point[points][features], centre[centres][features], sum[centres][features];

static int nearest_centre(const double* position, double* distance) {
  int nearest = 0;
  *distance = 1e300;
  for (int c = 0; c < centres; ++c) {
    double squared = 0;
    for (int f = 0; f < features; ++f) squared += (position[f] - centre[c][f]) * (position[f] - centre[c][f]);
    if (squared < *distance) *distance = squared, nearest = c;
  }
  return nearest;
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  srand(rank + 1);
  for (int p = 0; p < points; ++p)
    for (int f = 0; f < features; ++f) point[p][f] = rand() % 1000;
  memcpy(centre, point, sizeof centre);
  int* labels = malloc(size * points * sizeof *labels);
  double error = 0;

  for (int step = 0; step < steps; ++step) {
    int members[centres] = {0}, label[points];
    double own_error = 0;
    MPI_Bcast(centre, centres * features, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    memset(sum, 0, sizeof sum);
    for (int p = 0; p < points; ++p) {
      double distance;
      label[p] = nearest_centre(point[p], &distance);
      ++members[label[p]];
      own_error += distance;
      for (int f = 0; f < features; ++f) sum[label[p]][f] += point[p][f];
    }
    MPI_Allreduce(MPI_IN_PLACE, sum, centres * features, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, members, centres, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allgather(label, points, MPI_INT, labels, points, MPI_INT, MPI_COMM_WORLD);
    MPI_Reduce(&own_error, &error, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    for (int c = 0; c < centres; ++c)
      for (int f = 0; f < features && members[c] > 0; ++f) centre[c][f] = sum[c][f] / members[c];
  }
  if (rank == 0) printf("%g\n", error);
  free(labels);
  MPI_Finalize();
}
