// score_p FOLDER STEPS: writes an archive of three ranks with the records and the sizes that Score-P gives.
#include <otf2/otf2.h>
#include <stdlib.h>

enum { RANKS = 3, WORLD = 0, PAIR = 1, SELF = 2 };
enum {
  SOLVE,
  INIT,
  FINALIZE,
  IRECV,
  ISEND,
  SSEND,
  RECV,
  WAIT,
  WAITALL,
  TEST,
  COLLECTIVE,
  IALLREDUCE,
  PUT,
  FENCE,
  REGIONS
};
static const char* names[] = {"solve",     "MPI_Init",       "MPI_Finalize", "MPI_Irecv",     "MPI_Isend",
                              "MPI_Ssend", "MPI_Recv",       "MPI_Wait",     "MPI_Waitall",   "MPI_Test",
                              "MPI_Any",   "MPI_Iallreduce", "MPI_Put",      "MPI_Win_fence", "solver.c"};

static OTF2_EvtWriter* events;
static uint64_t now;  // Two ticks a nanosecond.

#define EVENT(name, ...) OTF2_EvtWriter_##name(events, NULL, now, ##__VA_ARGS__)
#define CALL(region, records) EVENT(Enter, region), records, now += 200, EVENT(Leave, region)
#define MEET(operation, comm, root, sent, received) \
  CALL(COLLECTIVE, (EVENT(MpiCollectiveBegin),      \
                    EVENT(MpiCollectiveEnd, OTF2_COLLECTIVE_OP_##operation, comm, root, sent, received)))

static void step(uint32_t rank) {
  uint32_t next = (rank + 1) % RANKS, previous = (rank + RANKS - 1) % RANKS, none = OTF2_COLLECTIVE_ROOT_NONE;
  int root = rank == 1;
  now += 2000;
  CALL(IRECV, EVENT(MpiIrecvRequest, 7));
  CALL(IRECV, EVENT(MpiIrecvRequest, 8));
  CALL(ISEND, EVENT(MpiIsend, next, WORLD, 5, 100000, 9));
  CALL(TEST, EVENT(MpiRequestTest, 7));
  CALL(WAIT, EVENT(MpiRequestCancelled, 8));
  CALL(WAITALL, (EVENT(MpiIrecv, previous, WORLD, 5, 100000, 7), EVENT(MpiIsendComplete, 9)));
  if (rank == 2) CALL(SSEND, EVENT(MpiSend, 1, PAIR, 6, 24));
  if (rank == 0) CALL(RECV, EVENT(MpiRecv, 0, PAIR, 6, 24));
  MEET(BCAST, WORLD, 1, root ? 30 : 0, 10);
  MEET(REDUCE, WORLD, 1, 11, root ? 33 : 0);
  MEET(ALLREDUCE, WORLD, none, 16, 16);  // In place.
  MEET(SCAN, WORLD, none, 13 * (RANKS - rank), 13 * (rank + 1));
  MEET(SCATTER, WORLD, 1, root ? 42 : 0, 14);
  MEET(ALLTOALL, WORLD, none, 45, 45);
  MEET(GATHERV, WORLD, 1, rank + 1, root ? 6 : 0);
  MEET(ALLGATHERV, WORLD, none, 3 * (rank + 1), 6);
  MEET(ALLTOALLV, WORLD, none, 60, 30 * (rank + 1));
  MEET(BARRIER, SELF, none, 0, 0);
  CALL(IALLREDUCE, EVENT(NonBlockingCollectiveRequest, 4));
  now += 1000, EVENT(BufferFlush, now + 2000000), now += 2001000;
  CALL(WAIT, EVENT(NonBlockingCollectiveComplete, OTF2_COLLECTIVE_OP_ALLREDUCE, WORLD, none, 24, 24, 4));
  CALL(PUT, 0);  // As when the window is not traced.
  CALL(PUT, EVENT(RmaPut, 0, next, 16, 1));
  CALL(FENCE,
       EVENT(RmaCollectiveEnd, OTF2_COLLECTIVE_OP_BARRIER, OTF2_RMA_SYNC_LEVEL_PROCESS, 0, none, 0, 0));
}

static OTF2_FlushType flush(void* data, OTF2_FileType type, OTF2_LocationRef location, void* caller,
                            bool last) {
  return OTF2_FLUSH;
}

int main(int count, char** arguments) {
  OTF2_Archive* archive = OTF2_Archive_Open(arguments[1], "traces", OTF2_FILEMODE_WRITE, 1 << 18, 1 << 18,
                                            OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
  OTF2_FlushCallbacks callbacks = {flush, NULL};
  OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
  OTF2_Archive_SetSerialCollectiveCallbacks(archive);
  OTF2_Archive_OpenEvtFiles(archive);
  uint64_t locations[RANKS] = {30, 20, 10}, counts[RANKS], world[] = {0, 1, 2}, pair[] = {2, 0};
  for (uint32_t rank = 0; rank < RANKS; ++rank) {
    events = OTF2_Archive_GetEvtWriter(archive, locations[rank]);
    now = 5000;
    CALL(INIT, 0);
    EVENT(Enter, SOLVE);
    for (int steps = atoi(arguments[2]); steps > 0; --steps) step(rank);
    EVENT(Leave, SOLVE);
    CALL(FINALIZE, 0);
    OTF2_EvtWriter_GetNumberOfEvents(events, &counts[rank]);
    OTF2_Archive_CloseEvtWriter(archive, events);
  }
  OTF2_Archive_CloseEvtFiles(archive);

  OTF2_GlobalDefWriter* definitions = OTF2_Archive_GetGlobalDefWriter(archive);
#define DEFINE(name, ...) OTF2_GlobalDefWriter_Write##name(definitions, __VA_ARGS__)
  DEFINE(ClockProperties, 2000000000, 5000, now, OTF2_UNDEFINED_TIMESTAMP);
  for (int i = 0; i <= REGIONS; ++i) DEFINE(String, i, names[i]);
  for (int i = 0; i < REGIONS; ++i)
    DEFINE(Region, i, i, i, i, OTF2_REGION_ROLE_FUNCTION,
           i == SOLVE ? OTF2_PARADIGM_COMPILER : OTF2_PARADIGM_MPI, 0, REGIONS, i == SOLVE ? 40 : 0, 0);
  for (int rank = 0; rank < RANKS; ++rank)
    DEFINE(Location, locations[rank], 0, OTF2_LOCATION_TYPE_CPU_THREAD, counts[rank], rank);
  DEFINE(Group, 3, 0, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, 0, RANKS, locations);
  DEFINE(Group, WORLD, 0, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, RANKS, world);
  DEFINE(Group, PAIR, 0, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, 0, 2, pair);
  DEFINE(Group, SELF, 0, OTF2_GROUP_TYPE_COMM_SELF, OTF2_PARADIGM_MPI, 0, 0, NULL);
  for (int comm = WORLD; comm <= SELF; ++comm) DEFINE(Comm, comm, 0, comm, OTF2_UNDEFINED_COMM, 0);
  DEFINE(RmaWin, 0, 0, WORLD, 0);
  return OTF2_Archive_Close(archive);
}
