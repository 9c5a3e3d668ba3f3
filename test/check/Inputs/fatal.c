// For two ranks. Each fault ends the run: MPI aborts it, or an alarm does.
// clang-format off
#include <mpi.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank, data[8] = {0}, done = 0;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  alarm(1);
  if (strcmp(argv[1], "tag") == 0) {
    // CHECK: fatal.c:[[#@LINE+2]]: error: rank 1 is in MPI_Recv from rank 0, tag 2, but rank 0 has finished [deadlock]
    // CHECK-NEXT: fatal.c:[[#@LINE+2]]: note: rank 0's MPI_Send to rank 1, tag 1 does not match it
    if (rank == 1) MPI_Recv(data, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) MPI_Send(data, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    // CHECK: exit 1
  } else if (strcmp(argv[1], "poll") == 0 && rank == 0) {
    // CHECK: fatal.c:[[#@LINE+3]]: note: rank 0's trace ends {{.*}} MPI_Test [cut-off]
    // CHECK-NEXT: fatal.c:[[#@LINE+1]]: note: its MPI_Irecv from rank 1, tag 0 has found no partner
    MPI_Irecv(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    while (!done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    // CHECK: No faults, 1 note.
  } else if (strcmp(argv[1], "truncation") == 0) {
    // CHECK-NEXT: fatal.c:[[#@LINE+1]]: error: rank 1 has room for 16 bytes in MPI_Recv, but the message has 32
    if (rank == 1) MPI_Recv(data, 4, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) MPI_Send(data, 8, MPI_INT, 1, 0, MPI_COMM_WORLD);
    // CHECK-NOT: rank 1's trace ends
    // CHECK: exit 1
  } else if (strcmp(argv[1], "rank") == 0 && rank == 0) {
    // CHECK: fatal.c:[[#@LINE+1]]: error: MPI refused MPI_Send on rank 0: dest is out of range [refused-call]
    MPI_Send(data, 1, MPI_INT, 5, 0, MPI_COMM_WORLD);
    // CHECK: exit 1
  }
  MPI_Finalize();
}
