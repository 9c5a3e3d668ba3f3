// usage: random_program SEED STEPS
// Runs a random valid MPI program, and writes what it did to did-RANK: each call's name, and each action as
// `ti cat` would put it.
//
// All ranks draw the same step. A step's receives are posted before its sends, and its requests may end in
// any later step, so the program cannot deadlock.

#include <sched.h>
#include <stdint.h>
#include <string.h>

#include "testing.h"

#define CALL(name, ...) (fputs("call MPI_" #name "\n", did), EXPECT(MPI_##name(__VA_ARGS__) == MPI_SUCCESS))
#define SAY(...) fprintf(did, __VA_ARGS__)
// The blocking form, or the other if `later`.
#define EITHER(now, immediate, ...) \
  (later ? CALL(immediate, __VA_ARGS__, new_request(0)) : CALL(now, __VA_ARGS__))

enum { most_ranks = 8, most_pending = 256, comm_slots = 4, type_slots = 5 };

typedef struct {
  MPI_Comm handle;
  int name, rank, size, world[most_ranks];
} Comm;

typedef struct {
  MPI_Datatype handle;
  int code, size;
} Type;

static FILE* did;
static uint64_t common, own;  // Two random states: the one of all ranks, and this rank's.
static int step;
static Comm comms[comm_slots];
static Type types[type_slots];
static MPI_Request requests[most_pending];
static int serials[most_pending], persistent[most_pending], pending, posted;

static int draw(uint64_t* state, int choices) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  return (int)((((bits ^ bits >> 27) * 0x94d049bb133111eb) >> 33) % choices);
}

// Small counts repeat, and large ones are past the eager limits.
static int draw_count(void) { return draw(&common, 8) != 0 ? draw(&common, 3) : draw(&common, 3000); }

// Never freed, since pending calls use them. Pages cost nothing until they are touched.
static void* buffer(void) { return calloc(1, 1 << 21); }

static MPI_Request* new_request(int is_persistent) {
  serials[pending] = posted++;
  persistent[pending] = is_persistent;
  return &requests[pending++];
}

static void say_end(const Comm* comm) { SAY(" comm=%d\n", comm->name); }
static void say_type(const char* side, Type type) {
  if (type.code < 0) SAY(" %s.size=%d", side, type.size);
}
static void say_counts(const int* counts, int length) {
  for (int i = 0; i < length; ++i) SAY(" %d", counts[i]);
}

// Requests

static int complete_with(int form, int* ended) {
  int count = 0, flag = 1, one = draw(&own, pending);
  while (requests[one] == MPI_REQUEST_NULL) ++one;
  ended[0] = one;
  if (form == 0) CALL(Wait, &requests[one], IGNORE);
  if (form == 1) CALL(Test, &requests[one], &flag, IGNORE);
  if (form == 2) CALL(Waitany, pending, requests, ended, IGNORE);
  if (form == 3) CALL(Testany, pending, requests, ended, &flag, IGNORE);
  if (form < 4) return flag;
  if (form == 4) CALL(Waitsome, pending, requests, &count, ended, MPI_STATUSES_IGNORE);
  if (form == 5) CALL(Testsome, pending, requests, &count, ended, MPI_STATUSES_IGNORE);
  if (form == 6) CALL(Waitall, pending - one, requests + one, MPI_STATUSES_IGNORE);
  if (form == 7) CALL(Testall, pending - one, requests + one, &flag, MPI_STATUSES_IGNORE);
  for (; form >= 6 && flag && one < pending; ++one)
    if (serials[one] >= 0) ended[count++] = one;
  return count;
}

static void complete_some(void) {
  int ended[most_pending];
  int count = pending > 0 ? complete_with(draw(&own, 8), ended) : 0;
  if (count == 0) return (void)sched_yield();
  SAY("ends");
  for (int i = 0; i < count; ++i) SAY(" %d", serials[ended[i]]);
  SAY("\n");
  for (int i = 0; i < count; ++i) {
    if (persistent[ended[i]]) CALL(Request_free, &requests[ended[i]]);
    serials[ended[i]] = -1;
  }
  while (pending > 0 && serials[pending - 1] < 0) --pending;
}

// Messages

typedef struct {
  int from, to, tag, count;
  Type type;
} Message;

// Tags are unique where a wildcard needs it, and otherwise repeat.
static Message draw_message(const Comm* comm, int index) {
  Message message;
  message.from = draw(&common, comm->size);
  message.to = draw(&common, comm->size);
  message.tag = draw(&common, 2) ? 0 : 1 + 4 * step + index;
  message.count = draw_count();
  message.type = types[draw(&common, type_slots)];
  return message;
}

static void send_message(const Comm* comm, Message m) {
  static const char* const names[][2] = {{"send", "isend"}, {"Ssend", "ISsend"}, {"bsend", "ibsend"}};
  int mode = draw(&own, 4), later = mode == 3 || draw(&own, 2);
#define MESSAGE out, m.count, m.type.handle, m.to, m.tag, comm->handle
  if (mode == 0) EITHER(Send, Isend, MESSAGE);
  if (mode == 1) EITHER(Ssend, Issend, MESSAGE);
  if (mode == 2) EITHER(Bsend, Ibsend, MESSAGE);
  if (mode == 3) CALL(Send_init, MESSAGE, new_request(1));
  if (mode == 3) CALL(Start, &requests[pending - 1]);
  SAY("%s %d %d %d %d", names[mode % 3][later], comm->world[m.to], m.tag, m.count, m.type.code);
  say_type("send", m.type);
  say_end(comm);
}

static void receive_message(const Comm* comm, Message m, int later) {
  int wildcard = draw(&own, 4), form = draw(&own, later ? 2 : 4), room = m.count + draw(&own, 2), found = 0;
  int from = wildcard == 0 && m.tag != 0 ? MPI_ANY_SOURCE : m.from, tag = wildcard == 1 ? MPI_ANY_TAG : m.tag;
  MPI_Message matched;
#define ROOM buffer(), room, m.type.handle
  if (later && form == 0) CALL(Irecv, ROOM, from, tag, comm->handle, new_request(0));
  if (later && form == 1) CALL(Recv_init, ROOM, from, tag, comm->handle, new_request(1));
  if (later && form == 1) CALL(Startall, 1, &requests[pending - 1]);
  if (!later && form == 1) CALL(Probe, from, tag, comm->handle, IGNORE);
  for (; !later && form == 2 && !found; sched_yield()) CALL(Iprobe, from, tag, comm->handle, &found, IGNORE);
  if (!later && form == 3) CALL(Mprobe, from, tag, comm->handle, &matched, IGNORE);
  if (!later && form == 3) CALL(Mrecv, ROOM, &matched, IGNORE);
  if (!later && form != 3) CALL(Recv, ROOM, from, tag, comm->handle, IGNORE);
  if (!later && form != 0) SAY("probe %d %d comm=%d\n", comm->world[m.from], m.tag, comm->name);
  SAY("%s %d %d %d %d received=%d", later ? "irecv" : "recv", comm->world[m.from], m.tag, room, m.type.code,
      m.count * m.type.size);
  say_type("recv", m.type);
  say_end(comm);
}

static void many_messages(const Comm* comm) {
  Message messages[4];
  for (int i = 0; i < 4; ++i) messages[i] = draw_message(comm, i);
  for (int i = 0; i < 4; ++i)
    if (messages[i].to == comm->rank) receive_message(comm, messages[i], 1);
  for (int i = 0; i < 4; ++i)
    if (messages[i].from == comm->rank) send_message(comm, messages[i]);
}

static void one_message(const Comm* comm) {
  Message message = draw_message(comm, 0);
  if (message.from == message.to) return;
  if (message.from == comm->rank) send_message(comm, message);
  if (message.to == comm->rank) receive_message(comm, message, 0);
}

static void shift(const Comm* comm) {
  int by = draw(&common, comm->size), count = draw_count();
  int to = (comm->rank + by) % comm->size, from = (comm->rank + comm->size - by) % comm->size;
  if (draw(&own, 2))
    CALL(Sendrecv, out, count, MPI_INT, to, 0, in, count, MPI_INT, from, 0, comm->handle, IGNORE);
  else
    CALL(Sendrecv_replace, in, count, MPI_INT, to, 0, from, 0, comm->handle, IGNORE);
  SAY("sendRecv %d %d %d %d 1 1 received=%d", count, comm->world[to], count, comm->world[from], 4 * count);
  say_end(comm);
}

// Collectives

static void even_collective(const Comm* comm, int later) {
  static const char* const names[] = {
      "barrier", "bcast",   "reduce",    "allreduce", "scan", "exscan", "reducescatterblock",
      "gather",  "scatter", "allgather", "alltoall"};
  int form = draw(&common, 11), root = draw(&common, comm->size), n = draw_count();
  int at_root = root == comm->rank ? n : 0, world_root = comm->world[root];
  MPI_Comm c = comm->handle;
#define SUM out, buffer(), n, MPI_DOUBLE, MPI_SUM
#define BOTH out, n, MPI_DOUBLE, buffer(), n, MPI_DOUBLE
  if (form == 0) EITHER(Barrier, Ibarrier, c);
  if (form == 1) EITHER(Bcast, Ibcast, buffer(), n, MPI_DOUBLE, root, c);
  if (form == 2) EITHER(Reduce, Ireduce, SUM, root, c);
  if (form == 3) EITHER(Allreduce, Iallreduce, SUM, c);
  if (form == 4) EITHER(Scan, Iscan, SUM, c);
  if (form == 5) EITHER(Exscan, Iexscan, SUM, c);
  if (form == 6) EITHER(Reduce_scatter_block, Ireduce_scatter_block, SUM, c);
  if (form == 7) EITHER(Gather, Igather, BOTH, root, c);
  if (form == 8) EITHER(Scatter, Iscatter, BOTH, root, c);
  if (form == 9) EITHER(Allgather, Iallgather, BOTH, c);
  if (form == 10) EITHER(Alltoall, Ialltoall, BOTH, c);
  SAY("%s%s", later ? "i" : "", names[form]);
  if (form == 1) SAY(" %d %d 0", n, world_root);
  if (form == 2) SAY(" %d 0 %d 0 op=sum", n, world_root);
  if (form >= 3 && form <= 6) SAY(" %d 0 0 op=sum", n);
  if (form == 7) SAY(" %d %d %d", n, at_root, world_root);
  if (form == 8) SAY(" %d %d %d", at_root, n, world_root);
  if (form >= 9) SAY(" %d %d 0 0", n, n);
  say_end(comm);
}

static void uneven_collective(const Comm* comm, int later) {
  static const char* const names[] = {"allgatherv", "reducescatter", "alltoallv"};
  int form = draw(&common, 3), sent = 0, received = 0;
  int *to = buffer(), *from = to + most_ranks, *places = from + most_ranks, *firsts = places + most_ranks;
  for (int i = 0; i < comm->size; ++i) {
    places[i] = 3000 * i;
    for (int j = 0; j < comm->size; ++j) {
      int count = draw_count();
      if (i == comm->rank) sent += to[j] = count;
      if (j == comm->rank) received += from[i] = count;
      if (j == 0) firsts[i] = count;
    }
  }
  MPI_Comm c = comm->handle;
  if (form == 0) EITHER(Allgatherv, Iallgatherv, out, to[0], MPI_INT, buffer(), firsts, places, MPI_INT, c);
  if (form == 1) EITHER(Reduce_scatter, Ireduce_scatter, out, buffer(), firsts, MPI_INT, MPI_MAX, c);
  if (form == 2) EITHER(Alltoallv, Ialltoallv, out, to, places, MPI_INT, buffer(), from, places, MPI_INT, c);
  SAY("%s%s", later ? "i" : "", names[form]);
  if (form != 1) SAY(" %d", form == 0 ? to[0] : sent);
  say_counts(form == 2 ? to : firsts, comm->size);
  if (form == 2) SAY(" %d", received);
  if (form == 2) say_counts(from, comm->size);
  SAY(form == 1 ? " 0 1 op=max" : " 1 1");
  say_end(comm);
}

// Objects

static Comm describe(MPI_Comm handle, int color) {
  Comm comm = {handle, 2 * step + color};
  MPI_Group group, world;
  MPI_Comm_rank(handle, &comm.rank);
  MPI_Comm_size(handle, &comm.size);
  MPI_Comm_group(handle, &group);
  MPI_Comm_group(WORLD, &world);
  MPI_Group_translate_ranks(group, comm.size, (int[]){0, 1, 2, 3, 4, 5, 6, 7}, world, comm.world);
  comm.name = comm.name * most_ranks + comm.world[0];
  return comm;
}

static void replace_communicator(const Comm* parent) {
  Comm* old = &comms[1 + draw(&common, comm_slots - 1)];
  int splits = draw(&common, 2), color = splits ? draw(&own, 2) : 0;
  MPI_Comm made;
  while (pending > 0) complete_some();
  if (splits) CALL(Comm_split, parent->handle, color, draw(&own, 5), &made);
  if (!splits) CALL(Comm_dup, parent->handle, &made);
  SAY(splits ? "split" : "duplicate");
  say_end(parent);
  if (old->handle != WORLD) CALL(Comm_free, &old->handle);
  *old = describe(made, color);
}

static void replace_type(void) {
  Type* type = &types[type_slots - 1 - draw(&common, 2)];
  int blocks = 1 + draw(&common, 3);
  if (type->code < 0) CALL(Type_free, &type->handle);
  MPI_Type_vector(blocks, 2, 3, MPI_FLOAT, &type->handle);
  CALL(Type_commit, &type->handle);
  type->code = -1;
  type->size = 8 * blocks;
}

static void use_window(const Comm* comm) {
  int locks = draw(&common, 2), target = draw(&own, comm->size), count = 1 + draw(&own, 500);
  int peer = comm->world[target], form = draw(&own, 3);
  MPI_Aint place = 512 * (MPI_Aint)comm->rank;
  MPI_Win window;
  void* memory;
  CALL(Win_allocate, 1 << 16, 4, MPI_INFO_NULL, comm->handle, &memory, &window);
  SAY("duplicate comm=%d\n", comm->name);
  if (locks) CALL(Win_lock, MPI_LOCK_EXCLUSIVE, target, 0, window), SAY("Win_lock_exclusive %d\n", peer);
  if (!locks) CALL(Win_fence, 0, window), SAY("Win_fence\n");
#define TRANSFER in, count, MPI_INT, target, place, count, MPI_INT
  if (form == 0) CALL(Put, TRANSFER, window);
  if (form == 1) CALL(Get, TRANSFER, window);
  if (form == 2) CALL(Accumulate, TRANSFER, MPI_SUM, window);
  SAY("%s %d 0 %d 1\n", form == 0 ? "Put" : form == 1 ? "Get" : "Accumulate", peer, count);
  if (locks) CALL(Win_unlock, target, window), SAY("Win_unlock %d\n", peer);
  if (!locks) CALL(Win_fence, 0, window), SAY("Win_fence\n");
  CALL(Win_free, &window);
  SAY("barrier\n");
}

static void take_step(void) {
  const Comm* comm = &comms[draw(&common, comm_slots)];
  int choice = draw(&common, 100), later = draw(&common, 2);
  if (choice < 30)
    many_messages(comm);
  else if (choice < 50)
    one_message(comm);
  else if (choice < 60)
    shift(comm);
  else if (choice < 82)
    even_collective(comm, later);
  else if (choice < 90)
    uneven_collective(comm, later);
  else if (choice < 94)
    replace_communicator(comm);
  else if (choice < 98)
    replace_type();
  else
    use_window(comm);
  while (pending > most_pending / 2 || draw(&own, 2)) complete_some();
}

int main(int argc, char** argv) {
  int seed = atoi(argv[1]), steps = atoi(argv[2]);
  char path[32];
  start(seed % 3 == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
  snprintf(path, sizeof path, "did-%d", rank);
  did = fopen(path, "w");
  own = (uint64_t)seed << 32 | rank;
  MPI_Buffer_attach(malloc(1 << 26), 1 << 26);
  for (int i = 0; i < comm_slots; ++i) comms[i] = describe(WORLD, 0);
  const Type basic[] = {{MPI_DOUBLE, 0, 8}, {MPI_INT, 1, 4}, {MPI_CHAR, 2, 1}};
  for (int i = 0; i < type_slots; ++i) types[i] = basic[i % 3];
  for (step = 1; step <= steps; ++step) {
    common = ((uint64_t)seed << 32 | step) * 0xd1342543de82ef95;
    take_step();
  }
  while (pending > 0) complete_some();
  fclose(did);
  return MPI_Finalize();
}
