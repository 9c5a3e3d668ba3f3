// Preloaded into a real run, it appends to the file TI_SPAN when each rank left MPI_Init and when it entered
// MPI_Finalize: the span that a prediction covers. It touches no other call.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double started;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int MPI_Init(int* argc, char*** argv) {
  int status = PMPI_Init(argc, argv);
  started = now();
  return status;
}

int MPI_Finalize(void) {
  double ended = now();
  FILE* file = fopen(getenv("TI_SPAN"), "a");
  fprintf(file, "%.9f %.9f\n", started, ended);
  fclose(file);
  return PMPI_Finalize();
}
