// usage: call_loop sendrecv|requests|allreduce CALLS
// Prints the processor time of one call on a single rank, in nanoseconds, and the peak memory in KiB.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

// The fastest batch counts. Each is long enough to include the cost of growing the trace's file.
enum { batch = 120000 };

static double sent, received;

static void sendrecv(long calls) {
  for (long i = 0; i < calls; ++i)
    MPI_Sendrecv(&sent, 1, MPI_DOUBLE, 0, 0, &received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void requests(long calls) {
  MPI_Request both[2];
  for (long i = 0; i < calls; i += 3) {
    MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &both[0]);
    MPI_Isend(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &both[1]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
  }
}

static void allreduce(long calls) {
  for (long i = 0; i < calls; ++i) MPI_Allreduce(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double cpu_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  void (*loop)(long) = strcmp(argv[1], "sendrecv") == 0   ? sendrecv
                       : strcmp(argv[1], "requests") == 0 ? requests
                                                          : allreduce;
  double each = 1e9;
  for (long left = atol(argv[2]); left > 0; left -= batch) {
    double start = cpu_nanoseconds();
    loop(batch);
    double time = (cpu_nanoseconds() - start) / batch;
    if (time < each) each = time;
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("result %f %ld\n", each, usage.ru_maxrss);
  return MPI_Finalize();
}
