// What SimGrid's text cannot say: sub-communicators, derived types, partial waits, nonblocking collectives,
// one-sided calls, file I/O and threads. For four ranks.
#include <mpi.h>
#include <pthread.h>

enum { size = 20000 };
static double out[size], in[2][size];
static int rank, left, right;

static void messages(void) {
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  for (int i = 0; i < (rank % 2 ? 1 : 3); ++i) MPI_Bcast(out, size, MPI_DOUBLE, 0, half);

  MPI_Datatype strided;
  MPI_Type_vector(100, 2, 4, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  MPI_Request requests[4];
  double one = 1, sum;
  MPI_Iallreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &requests[3]);
  MPI_Irecv(in[0], size, MPI_DOUBLE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in[1], size, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(out, 1, strided, right, 1, MPI_COMM_WORLD, &requests[2]);
  MPI_Ssend(out, size, MPI_DOUBLE, right, 1, MPI_COMM_WORLD);
  MPI_Waitall(2, requests + 1, MPI_STATUSES_IGNORE);
  for (int done = 0; !done;) MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
}

static void one_sided(void) {
  MPI_Win window;
  double* memory;
  MPI_Win_allocate(sizeof out, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, size, MPI_DOUBLE, right, 0, size, MPI_DOUBLE, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  MPI_Get(in[0], size, MPI_DOUBLE, 0, 0, size, MPI_DOUBLE, window);
  MPI_Win_unlock(0, window);
  MPI_Win_free(&window);
}

static void file(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, rank * sizeof out, out, size, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

static void* exchange(void* unused) {
  MPI_Sendrecv(out, size, MPI_DOUBLE, right, 2, in[0], size, MPI_DOUBLE, left, 2, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  return unused;
}

int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  left = (rank + 3) % 4;
  right = (rank + 1) % 4;
  messages();
  one_sided();
  file();
  pthread_t thread;
  pthread_create(&thread, NULL, exchange, NULL);
  MPI_Allreduce(out, in[1], size, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  pthread_join(thread, NULL);
  MPI_Finalize();
}
