// For five ranks: a ring of three and a pair. With an argument both hang, until an alarm kills the job.
// clang-format off
#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank, value = 0, faulty = argc > 1;
  MPI_Comm group;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank < 3, rank, &group);
  if (faulty) alarm(2);
  if (rank < 3) {
    int starts = rank == 0 && !faulty;
    if (starts) MPI_Send(&value, 1, MPI_INT, 1, 0, group);
    // CHECK: hung.c:[[#@LINE+4]]: error: 3 ranks wait for each other [deadlock]
    // CHECK-NEXT: hung.c:[[#@LINE+3]]: note: rank 0 is in MPI_Recv from rank 2, tag 0
    // CHECK-NEXT: hung.c:[[#@LINE+2]]: note: rank 2 is in MPI_Recv from rank 1, tag 0
    // CHECK-NEXT: hung.c:[[#@LINE+1]]: note: rank 1 is in MPI_Recv from rank 0, tag 0
    MPI_Recv(&value, 1, MPI_INT, (rank + 2) % 3, 0, group, MPI_STATUS_IGNORE);
    if (!starts) MPI_Send(&value, 1, MPI_INT, (rank + 1) % 3, 0, group);
  } else if (rank == 3) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 5, group, &request);
    if (!faulty) MPI_Barrier(group);
    // CHECK: hung.c:[[#@LINE+2]]: error: 2 ranks wait for each other [deadlock]
    // CHECK-NEXT: hung.c:[[#@LINE+1]]: note: rank 3 is in MPI_Wait, for its MPI_Irecv from rank 4, tag 5 at {{.*}}hung.c:[[#@LINE-3]]
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    // CHECK-NEXT: hung.c:[[#@LINE+1]]: note: rank 4 is in MPI_Barrier, which rank 3 has not called
    MPI_Barrier(group);
    MPI_Send(&value, 1, MPI_INT, 0, 5, group);
  }
  // CHECK: {{^}}2 errors, 0 notes.
  MPI_Comm_free(&group);
  MPI_Finalize();
}
