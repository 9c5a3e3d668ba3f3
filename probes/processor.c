#include <stdint.h>
#include <string.h>
#include <time.h>

#include "probe.h"

// The operations that the compiler has counted on this thread.
uint64_t ticc_work(void);

enum { side = 256, cells = side * side };

static double grid[cells];
static double next[cells];
static volatile double sink;

// A stencil, a dot product and a loop of branches and indirect loads: a little of what programs do.
static void mixed_work(void) {
  for (int i = side; i < cells - side; ++i)
    next[i] = 0.25 * (grid[i - 1] + grid[i + 1] + grid[i - side] + grid[i + side]);
  double sum = 0;
  for (int i = 0; i < cells; ++i) sum += grid[i] * next[i];
  uint32_t state = 1;
  for (int i = 0; i < cells / 8; ++i) {
    state = state * 1664525 + 1013904223;
    double value = grid[(state >> 8) % cells];
    if (value > 1.1) sum += 1 / value;
  }
  sink = sum;
}

static void reduce_grid(void) { MPI_Reduce_local(grid, next, cells, MPI_DOUBLE, MPI_SUM); }

static void copy_grid(void) {
  memcpy(next, grid, sizeof grid);
  sink = next[(int)sink & 1];
}

static double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Calls for each second of this thread's time.
static double calls_per_second(void (*kernel)(void), double seconds, long* calls) {
  double start = thread_seconds();
  for (*calls = 0; thread_seconds() < start + seconds; *calls += 8)
    for (int i = 0; i < 8; ++i) kernel();
  return (double)*calls / (thread_seconds() - start);
}

void measure_processor(void) {
  for (int i = 0; i < cells; ++i) grid[i] = 1 + (i * 37 % 101) / 100.0;
  for (int round = 0; round < rounds; ++round) {
    long calls = 0;
    uint64_t before = ticc_work();
    double rate = calls_per_second(mixed_work, 0.04, &calls);
    report("work-rate %.6e", rate * (double)(ticc_work() - before) / (double)calls);
    report("reduce-rate %.6e", sizeof grid * calls_per_second(reduce_grid, 0.005, &calls));
    sink = 0;
    report("copy-rate %.6e", sizeof grid * calls_per_second(copy_grid, 0.005, &calls));
  }
}

// The part of a core that this rank gets while it computes.
static double share_of_core(void) {
  double start = MPI_Wtime();
  double used = -thread_seconds();
  while (MPI_Wtime() < start + 0.1) mixed_work();
  return (used + thread_seconds()) / (MPI_Wtime() - start);
}

void measure_cores(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 0; round < rounds; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    double share = share_of_core();
    MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank != 0) continue;
    report("busy-cores %.3f", share);
    report("lone-share %.3f", share_of_core());
  }
  MPI_Barrier(MPI_COMM_WORLD);
}
