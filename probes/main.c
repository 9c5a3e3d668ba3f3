// Finds out where the launcher put the ranks, and measures a path within a node and one between nodes, as far
// as there are such. Its argument is the number of seconds to spend.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

#ifdef OPEN_MPI
static const char library[] = "openmpi";
#else
static const char library[] = "mpich";
#endif

static char lines[1 << 18];
static size_t length;

void report(const char* format, ...) {
  char line[200];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  if (length + 2 * sizeof line < sizeof lines) length += sprintf(lines + length, "ticc-probe %s\n", line);
}

static int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

static MPI_Comm subset(MPI_Comm comm, int is_member) {
  MPI_Comm members;
  MPI_Comm_split(comm, is_member ? 0 : MPI_UNDEFINED, 0, &members);
  return members;
}

static int world_reduce(int value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, operation, MPI_COMM_WORLD);
  return value;
}

// A barrier in which ranks sleep, so that they take nothing from those that measure.
static void wait_for_all(void) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) usleep(20000);
}

// `group` holds the ranks that are joined by this kind of path, and is null on all others. Each rank of its
// first half pairs up with one of the second.
static void measure_group(const char* path, MPI_Comm group, double seconds) {
  MPI_Comm crowd = MPI_COMM_NULL;
  if (group != MPI_COMM_NULL) crowd = subset(group, rank_in(group) < size_of(group) / 2 * 2);
  Pair pair = {MPI_COMM_NULL};
  int bytes = 0;
  if (crowd != MPI_COMM_NULL) {
    int number = rank_in(crowd) % (size_of(crowd) / 2);
    MPI_Comm_split(crowd, number, 0, &pair.comm);
    pair.leads = rank_in(pair.comm) == 0;
    pair.peer = pair.leads;
    pair.buffer = malloc(2L * largest_message);
    if (pair.buffer == NULL) MPI_Abort(MPI_COMM_WORLD, 1);
    memset(pair.buffer, 1, 2L * largest_message);
    if (number == 0) bytes = measure_path(path, &pair, seconds);
  }
  wait_for_all();
  bytes = world_reduce(bytes, MPI_MAX);
  if (crowd != MPI_COMM_NULL && size_of(crowd) > 2) measure_crowd(path, crowd, &pair, bytes);
  wait_for_all();
  free(pair.buffer);
}

// Containers and network namespaces look like nodes, but have one kernel and share its cores.
static int is_one_machine(void) {
  char mine[64] = "";
  FILE* file = fopen("/proc/sys/kernel/random/boot_id", "r");
  int known = file != NULL && fgets(mine, sizeof mine, file) != NULL;
  if (file != NULL) fclose(file);
  char first[sizeof mine];
  memcpy(first, mine, sizeof mine);
  MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
  return world_reduce(known && strcmp(first, mine) == 0, MPI_MIN);
}

// Rank 0 prints everything, since launchers cut and mix the output of several ranks.
static void print_reports(int other_reporter) {
  int rank = rank_in(MPI_COMM_WORLD);
  if (other_reporter != 0 && rank == other_reporter)
    MPI_Send(lines, (int)length + 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  fputs(lines, stdout);
  if (other_reporter != 0) {
    MPI_Recv(lines, sizeof lines, MPI_CHAR, other_reporter, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    fputs(lines, stdout);
  }
  puts("ticc-probe end");
  fflush(stdout);
}

// What the first round trip of a run takes beyond the second. Libraries connect on first use, and the first
// and the last rank are on different nodes if any are.
static void measure_first_contact(int rank) {
  int last = size_of(MPI_COMM_WORLD) - 1;
  if (last == 0 || (rank != 0 && rank != last)) return;
  char byte = 0;
  Pair pair = {MPI_COMM_WORLD, rank == 0, last - rank, &byte};
  double first = answered(&pair, 0, 1);
  double second = answered(&pair, 0, 1);
  if (rank == 0) report("connect-time %.6e", first > second ? first - second : 0);
}

int main(int argc, char** argv) {
  setenv("TI_RECORD", "0", 1);
  MPI_Init(&argc, &argv);
  int rank = rank_in(MPI_COMM_WORLD);
  measure_first_contact(rank);
  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int nodes = world_reduce(rank_in(node) == 0, MPI_SUM);
  int ranks_per_node = world_reduce(size_of(node), MPI_MAX);
  // The first of the fullest nodes stands for all.
  int node_leader = rank;
  MPI_Bcast(&node_leader, 1, MPI_INT, 0, node);
  int chosen = world_reduce(size_of(node) == ranks_per_node ? node_leader : size_of(MPI_COMM_WORLD), MPI_MIN);
  int one_machine = is_one_machine();
  if (rank == 0) {
    report("one-machine %d", one_machine);
    report("library %s", library);
    report("ranks %d", size_of(MPI_COMM_WORLD));
    report("nodes %d", nodes);
    report("ranks-per-node %d", ranks_per_node);
    report("cores %ld", sysconf(_SC_NPROCESSORS_ONLN));
  }

  double seconds = (argc > 1 ? atof(argv[1]) : 30) / (nodes > 1 && ranks_per_node > 1 ? 2 : 1);
  measure_group("host", node_leader == chosen ? node : MPI_COMM_NULL, seconds);
  measure_group("network", subset(MPI_COMM_WORLD, rank_in(node) == 0), seconds);
  if (rank == 0) measure_processor();
  wait_for_all();
  measure_cores();
  print_reports(chosen);
  MPI_Finalize();
  return 0;
}
