// One pattern of messages, over and over with little work between, so that every link is full.
// usage: patterns ring|halo|alltoall|allgather|allreduce BYTES
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { bytes_in_all = 2000000, work_items = 1 << 15, work_passes = 32 };

static void swap_with_neighbours(char* out, char* in, int bytes, int next, int previous) {
  MPI_Request requests[4];
  MPI_Irecv(in, bytes, MPI_BYTE, next, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in + bytes, bytes, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(out, bytes, MPI_BYTE, next, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(out, bytes, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void work(void) {
  static volatile double items[work_items];
  for (int pass = 0; pass < work_passes; ++pass)
    for (int i = 0; i < work_items; ++i) items[i] = items[i] * 0.5 + 1;
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int bytes = argc == 3 ? atoi(argv[2]) : 0;
  if (bytes <= 0) return MPI_Abort(MPI_COMM_WORLD, 2);
  const char* pattern = argv[1];
  int next = (rank + 1) % size;
  int previous = (rank + size - 1) % size;
  char* out = calloc(size, bytes);
  char* in = calloc(size + 1, bytes);

  for (int step = 0; step < bytes_in_all / bytes + 2; ++step) {
    work();
    if (strcmp(pattern, "ring") == 0)
      MPI_Sendrecv(out, bytes, MPI_BYTE, next, 0, in, bytes, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
    else if (strcmp(pattern, "halo") == 0)
      swap_with_neighbours(out, in, bytes, next, previous);
    else if (strcmp(pattern, "alltoall") == 0)
      MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
    else if (strcmp(pattern, "allgather") == 0)
      MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, MPI_COMM_WORLD);
    else if (strcmp(pattern, "allreduce") == 0)
      MPI_Allreduce(out, in, bytes / (int)sizeof(int), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else
      MPI_Abort(MPI_COMM_WORLD, 2);
  }
  free(out);
  free(in);
  MPI_Finalize();
}
