// usage: ring [CALLS]
// Each rank makes that many calls of its own, and passes its number on. Rank 0 prints the sum.
#include "testing.h"

int main(int argc, char** argv) {
  int calls = argc > 1 ? atoi(argv[1]) : 0, number, sum;
  start(MPI_THREAD_SINGLE);
  for (int i = 0; i < calls; ++i) MPI_Barrier(MPI_COMM_SELF);
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &number, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD,
               IGNORE);
  MPI_Reduce(&number, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);
  if (rank == 0) printf("sum %d\n", sum);
  return MPI_Finalize();
}
