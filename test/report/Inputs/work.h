#pragma once

#include <mpi.h>
#include <time.h>

static inline double thread_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

// Processor time, so that a busy machine does not change the trace.
static inline void work(double ms) {
  for (double end = thread_ms() + ms; thread_ms() < end;)
    for (volatile int i = 0; i < 2000; ++i) continue;
}

static int rank, size;

static inline void start(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
}
