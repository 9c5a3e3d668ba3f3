#include <math.h>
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

// How much the same work of about a millisecond differs from one time to the next, as a share of it. For
// noise that is exponential, that is its standard deviation.
static double jitter(void) {
  enum { repeats = 32 };
  double total = 0;
  double changes = 0;
  double last = 0;
  for (int repeat = 0; repeat <= repeats; ++repeat) {
    double seconds = -MPI_Wtime();
    for (int i = 0; i < 8; ++i) mixed_work();
    seconds += MPI_Wtime();
    total += repeat > 0 ? seconds : 0;
    changes += repeat > 0 ? fabs(seconds - last) : 0;
    last = seconds;
  }
  return changes / total;
}

void measure_processor(void) {
  for (int i = 0; i < cells; ++i) grid[i] = 1 + (i * 37 % 101) / 100.0;
  for (int round = 0; round < rounds; ++round) {
    long calls = 0;
    uint64_t before = ticc_work();
    double rate = calls_per_second(mixed_work, 0.04, &calls);
    report("work-rate %.6e", rate * (double)(ticc_work() - before) / (double)calls);
    report("jitter %.4f", jitter());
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

static double world_sum(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

// The cores' worth of work that gets done when all ranks do the same, and wait for each other after each
// step. A scheduler sometimes deals them out unevenly for a while, so this is a mean and not a median of
// rounds.
static double cores_in_lockstep(void) {
  const double step_seconds = 0.005;
  const double seconds = 1.5;
  double used = 0;
  int steps = 0;
  double start = MPI_Wtime();
  for (; world_sum(MPI_Wtime() > start + seconds && steps > 0) == 0; ++steps) {
    double before = thread_seconds();
    while (thread_seconds() < before + step_seconds) mixed_work();
    used += thread_seconds() - before;
  }
  double middle = MPI_Wtime();
  for (int step = 0; step <= steps; ++step) world_sum(0);
  double computing = (middle - start) - (MPI_Wtime() - middle);
  return fmax(world_sum(used) / computing, 0);
}

void measure_cores(void) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double most_cores = 0;
  for (int round = 0; round < rounds; ++round) {
    MPI_Barrier(MPI_COMM_WORLD);
    double cores = world_sum(share_of_core());
    most_cores = fmax(most_cores, cores);
    if (rank != 0) continue;
    report("busy-cores %.3f", cores);
    report("lone-share %.3f", share_of_core());
  }
  if (world_sum(most_cores < ranks - 0.5) == 0) return;
  double cores = cores_in_lockstep();
  if (rank == 0) report("lockstep-cores %.3f", cores);
}
