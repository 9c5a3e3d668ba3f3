// Each kind of traffic once, from each rank to the next, with a size of its own.
#include <mpi.h>

int main(void) {
  static char out[1 << 17], in[2][1 << 17];
  int rank, size;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int next = (rank + 1) % size, last = (rank + size - 1) % size;
  MPI_Comm world = MPI_COMM_WORLD, reversed;
  MPI_Request requests[2];

  MPI_Comm_split(world, 0, -rank, &reversed);
  MPI_Send(out, 1, MPI_CHAR, size - 1 - next, 0, reversed);
  MPI_Recv(in, 1, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);

  MPI_Irecv(in, 100000, MPI_CHAR, last, 0, world, &requests[0]);
  MPI_Isend(out, 100000, MPI_CHAR, next, 0, world, &requests[1]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Waitall(1, &requests[1], MPI_STATUSES_IGNORE);

  MPI_Recv_init(in, 3, MPI_CHAR, last, 0, world, &requests[0]);
  MPI_Send_init(out, 3, MPI_CHAR, next, 0, world, &requests[1]);
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 2; ++i) MPI_Request_free(&requests[i]);

  MPI_Sendrecv(out, 4, MPI_CHAR, next, 0, in, 4, MPI_CHAR, last, 0, world, MPI_STATUS_IGNORE);
  MPI_Ibarrier(world, &requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

  MPI_Win window;
  char* exposed;
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, world, &exposed, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 5, MPI_CHAR, next, 0, 5, MPI_CHAR, window);
  MPI_Get(in, 6, MPI_CHAR, last, 8, 6, MPI_CHAR, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

  MPI_Group all, origin, target;
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 1, &last, &origin);
  MPI_Group_incl(all, 1, &next, &target);
  MPI_Win_post(origin, 0, window);
  MPI_Win_start(target, 0, window);
  MPI_Put(out, 7, MPI_CHAR, next, 0, 7, MPI_CHAR, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);

  MPI_Barrier(world);
  MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
  MPI_Put(out, 8, MPI_CHAR, next, 0, 8, MPI_CHAR, window);
  MPI_Win_unlock(next, window);
  MPI_Win_free(&window);
  MPI_Comm_free(&reversed);
  MPI_Finalize();
}
