// For three ranks. With "faulty", each function has its fault; with "notes", only those that are not errors.
// They come in the order that ti check reports them.
// clang-format off
#include <mpi.h>
#include <string.h>

static int rank, faulty, noted;
static int data[64], result[64];

static void refused(MPI_Comm comm) {
  // CHECK: faults.c:[[#@LINE+1]]: error: MPI refused MPI_Send on rank {{.*}}dest{{.*}} (3 times, on 3 ranks) [refused-call]
  MPI_Send(data, 1, MPI_INT, faulty ? 7 : MPI_PROC_NULL, 0, comm);
}

// It only reads past the end, so the run survives.
static void small_buffer(MPI_Comm comm) {
  int shares[4] = {0};
  // CHECK: faults.c:[[#@LINE+1]]: error: in MPI_Scatter on rank 0, sendbuf has 16 bytes, but a count of 2 for each of 3 ranks needs 24 [invalid-argument]
  MPI_Scatter(shares, faulty ? 2 : 1, MPI_INT, result, faulty ? 2 : 1, MPI_INT, 0, comm);

  MPI_Datatype column, across;
  MPI_Type_vector(2, 1, faulty ? 4 : 3, MPI_INT, &column);
  MPI_Type_commit(&column);
  // CHECK: faults.c:[[#@LINE+1]]: error: in MPI_Sendrecv on rank {{.}}, sendbuf has 16 bytes, but a count of 1 needs 20
  MPI_Sendrecv(shares, 1, column, rank, 0, result, 2, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE);
  MPI_Type_free(&column);

  // A displacement in bytes may lead to another variable.
  MPI_Type_create_hindexed(2, (int[]){1, 1}, (MPI_Aint[]){0, (MPI_Aint)shares - (MPI_Aint)&rank}, MPI_INT, &across);
  MPI_Type_commit(&across);
  MPI_Sendrecv(&rank, 1, across, rank, 0, result, 2, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE);
  MPI_Type_free(&across);
}

static void latent_deadlock(MPI_Comm comm) {
  for (int step = 0; step < 5 && rank < 2; ++step) {
    int sends_first = faulty || rank == 0;
    // CHECK: faults.c:[[#@LINE+3]]: error: 2 ranks wait for each other unless MPI buffers a send (5 times{{.*}}) [latent-deadlock]
    // CHECK-DAG: faults.c:[[#@LINE+2]]: note: rank 0 is in MPI_Send to rank 1, tag 3
    // CHECK-DAG: faults.c:[[#@LINE+1]]: note: rank 1 is in MPI_Send to rank 0, tag 3
    if (sends_first) MPI_Send(data, 1, MPI_INT, 1 - rank, 3, comm);
    MPI_Recv(result, 1, MPI_INT, 1 - rank, 3, comm, MPI_STATUS_IGNORE);
    if (!sends_first) MPI_Send(data, 1, MPI_INT, 1 - rank, 3, comm);
  }
  // CHECK-NEXT: called from: {{.*}}faults.c:
  // CHECK-NEXT: why: MPI may hold a send
  // CHECK-NEXT: fix: Post the receive first
}

static void other_operation(MPI_Comm comm) {
  // CHECK: faults.c:[[#@LINE+1]]: error: the ranks differ in a reduction's operation: {{.*}} [collective-mismatch]
  MPI_Allreduce(data, result, 1, MPI_INT, faulty && rank == 1 ? MPI_MAX : MPI_SUM, comm);
}

static void other_root(MPI_Comm comm) {
  // CHECK: faults.c:[[#@LINE+1]]: error: the ranks differ in a collective's root: {{.*}} [collective-mismatch]
  MPI_Bcast(data, 1, MPI_INT, faulty ? rank : 0, comm);
}

static void other_size(MPI_Comm comm) {
  // CHECK: faults.c:[[#@LINE+1]]: error: in MPI_Gather, rank 0 expects 8 bytes where rank 2 has 4 bytes [collective-mismatch]
  MPI_Gather(data, faulty && rank == 2 ? 1 : 2, MPI_INT, result, 2, MPI_INT, 0, comm);
}

static void other_order(MPI_Comm comm) {
  // CHECK-DAG: faults.c:[[#@LINE+2]]: {{.*}}rank 1 calls MPI_Reduce
  // CHECK-DAG: faults.c:[[#@LINE+2]]: {{.*}}rank {{[02]}} calls MPI_Bcast
  if (faulty && rank == 1) MPI_Reduce(data, result, 0, MPI_INT, MPI_SUM, 0, comm);
  MPI_Bcast(data, 0, MPI_INT, 0, comm);
  if (!faulty || rank != 1) MPI_Reduce(data, result, 0, MPI_INT, MPI_SUM, 0, comm);
}

static void truncation(MPI_Comm comm) {
  // CHECK: faults.c:[[#@LINE+2]]: error: rank 1 has room for 8 bytes in MPI_Recv, but the message has 16 [truncation]
  // CHECK-NEXT: faults.c:[[#@LINE+2]]: note: rank 0 sends 16 bytes in MPI_Send to rank 1
  if (rank == 1) MPI_Recv(result, faulty ? 2 : 8, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Send(data, 4, MPI_INT, 1, 0, comm);
}

static void other_types(MPI_Comm comm) {
  // CHECK: faults.c:[[#@LINE+1]]: error: rank 1 receives MPI_INT as MPI_FLOAT [type-mismatch]
  if (rank == 1) MPI_Recv(result, 4, faulty ? MPI_FLOAT : MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Send(data, 4, MPI_INT, 1, 0, comm);

  MPI_Datatype type, members[] = {MPI_INT, faulty && rank == 1 ? MPI_FLOAT : MPI_INT};
  if (rank == 0) MPI_Type_vector(3, 1, 2, MPI_INT, &type);
  else MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 16}, members, &type);
  MPI_Type_commit(&type);
  // CHECK: faults.c:[[#@LINE+2]]: error: rank 1 receives MPI_INT as MPI_FLOAT, at element 2 [type-mismatch]
  // CHECK-NEXT: faults.c:[[#@LINE+2]]: note: rank 0 sends MPI_INT
  if (rank == 1) MPI_Recv(result, 2, type, 0, 0, comm, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Send(data, 2, type, 1, 0, comm);
  MPI_Type_free(&type);
}

static void unreceived(MPI_Comm comm) {
  MPI_Request request;
  // CHECK: faults.c:[[#@LINE+1]]: error: rank 2's MPI_Isend to rank 0, tag 9 is never received [unreceived-message]
  if (rank == 2) MPI_Isend(data, 1, MPI_INT, 0, 9, comm, &request);
  if (rank == 2) MPI_Request_free(&request);
  if (rank == 0 && !faulty) MPI_Recv(result, 1, MPI_INT, 2, 9, comm, MPI_STATUS_IGNORE);
}

static void incomplete(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  // CHECK: faults.c:[[#@LINE+1]]: error: rank 0 never completes its MPI_Isend to rank 1, tag 0 [incomplete-request]
  if (rank == 0) MPI_Isend(data, 1, MPI_INT, 1, 0, comm, &request);
  if (rank == 1) MPI_Recv(result, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  if (!faulty) MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void outside_epoch(MPI_Comm comm) {
  MPI_Win window;
  int* memory;
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &memory, &window);
  if (!faulty) MPI_Win_fence(0, window);
  // CHECK: faults.c:[[#@LINE+1]]: error: rank 0 calls MPI_Put{{.*}} with no access epoch open to it [outside-epoch]
  if (rank == 0) MPI_Put(data, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
  if (!faulty) MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

static void leaks(MPI_Comm comm) {
  MPI_Comm copy;
  MPI_Datatype pair;
  MPI_Win window;
  int* memory;
  // CHECK: faults.c:[[#@LINE+1]]: note: the communicator from MPI_Comm_dup is never freed (3 times, on 3 ranks) [leak]
  MPI_Comm_dup(comm, &copy);
  MPI_Type_contiguous(2, MPI_INT, &pair);
  // CHECK: faults.c:[[#@LINE+1]]: note: the datatype from MPI_Type_commit is never freed
  MPI_Type_commit(&pair);
  // CHECK: faults.c:[[#@LINE+1]]: note: the window from MPI_Win_allocate_shared is never freed
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &memory, &window);
  if (noted) return;
  MPI_Comm_free(&copy);
  MPI_Type_free(&pair);
  MPI_Win_free(&window);
}

static void race(MPI_Comm comm) {
  for (int sender = 1; sender < 3; ++sender) {
    int tag = noted ? 0 : sender;
    // CHECK: faults.c:[[#@LINE+2]]: note: MPI_Recv on rank 0 took rank {{.}}'s message, and could have taken rank {{.}}'s [wildcard-race]
    // CHECK-NEXT: faults.c:[[#@LINE+2]]: note: rank {{.}} sends it in MPI_Send to rank 0
    if (rank == 0) MPI_Recv(result, 1, MPI_INT, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    if (rank == sender) MPI_Send(data, 1, MPI_INT, 0, tag, comm);
  }
}

// CHECK: {{^}}14 errors, 4 notes.
int main(int argc, char** argv) {
  void (*cases[])(MPI_Comm) = {refused, small_buffer, latent_deadlock, other_operation, other_root, other_size,
                               other_order, truncation, other_types, unreceived, incomplete, outside_epoch, leaks, race};
  enum { count = sizeof cases / sizeof *cases };
  MPI_Comm comms[count];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  noted = argc > 1;
  faulty = noted && strcmp(argv[1], "faulty") == 0;
  for (int i = 0; i < count; ++i) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    cases[i](comms[i]);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  for (int i = 0; i < count; ++i) MPI_Comm_free(&comms[i]);
  MPI_Finalize();
}
