// What the test programs share.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d is false\n", __LINE__), exit(1)))

static int rank, size;
static double out[1 << 16], in[1 << 16];

static inline void start(int level) {
  int provided = 0;
  MPI_Init_thread(NULL, NULL, level, &provided);
  EXPECT(provided >= level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
}

static inline double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Uses this much processor time, however busy the machine is.
static inline void burn(double seconds) {
  double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}
