// Collectives that a library may do on two levels, and the usual attempts at overlap. Each is one
// MPI_Pcontrol phase, whose time rank 0 prints. The root is the last rank but one.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { bytes = 2000000, medium = 400000, floats = bytes / sizeof(float) };

static int rank, ranks, root;
static char *in, *out;
static volatile double sink;

// Only the first and the last rank compute, and the others wait asleep, so that two cores are enough.
static int computes(void) { return rank == 0 || rank == ranks - 1; }

static void wait_for(MPI_Request* request) {
  for (int done = computes(); !done; usleep(2000)) MPI_Test(request, &done, MPI_STATUS_IGNORE);
  MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void compute(void) {
  double x = rank;
  for (int i = 0; i < 60000000 && computes(); i++) x = x * 0.999 + 1;
  sink = x;
}

static void bcast_long(void) { MPI_Bcast(in, bytes, MPI_BYTE, root, MPI_COMM_WORLD); }
static void bcast_medium(void) {
  for (int i = 0; i < 5; i++) MPI_Bcast(in, medium, MPI_BYTE, root, MPI_COMM_WORLD);
}
static void reduce(void) { MPI_Reduce(in, out, floats, MPI_FLOAT, MPI_SUM, root, MPI_COMM_WORLD); }
static void allreduce(void) { MPI_Allreduce(in, out, floats, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }
static void allgather(void) {
  MPI_Allgather(in, 2 * bytes / ranks, MPI_BYTE, out, 2 * bytes / ranks, MPI_BYTE, MPI_COMM_WORLD);
}

static void overlapped_send(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Isend(in, bytes, MPI_BYTE, ranks - 1, 0, MPI_COMM_WORLD, &request);
  if (rank == ranks - 1) MPI_Irecv(in, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  compute();
  wait_for(&request);
}

static void overlapped_ibcast(void) {
  MPI_Request request;
  MPI_Ibcast(in, medium, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
  compute();
  wait_for(&request);
}

int main(int argc, char** argv) {
#define PHASE(name) {#name, name}
  const struct {
    const char* name;
    void (*run)(void);
  } phases[] = {PHASE(bcast_long), PHASE(bcast_medium),    PHASE(reduce),           PHASE(allreduce),
                PHASE(allgather),  PHASE(overlapped_send), PHASE(overlapped_ibcast)};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  root = ranks - 2;
  in = calloc(2, bytes);
  out = calloc(2, bytes);
  for (int phase = 0; phase < (int)(sizeof phases / sizeof *phases); phase++) {
    phases[phase].run();  // Makes the connections, and the library's own communicators.
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(phase + 1);
    double start = MPI_Wtime();
    for (int step = 0; step < 4; step++) phases[phase].run();
    MPI_Request all_done;
    MPI_Ibarrier(MPI_COMM_WORLD, &all_done);
    wait_for(&all_done);
    if (rank == 0) printf("phase %d %s %g\n", phase + 1, phases[phase].name, MPI_Wtime() - start);
    MPI_Pcontrol(0);
  }
  if (rank == 0) puts("done");
  fflush(stdout);
  MPI_Finalize();
}
