// usage: patterns NAME strong|weak
// One small program for each way in which ranks find their peers. Strong scaling shares a fixed problem among
// the ranks, and weak scaling gives each the same.

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { steps = 10, room = 1 << 17 };

static int rank, ranks, is_strong;
static double out[room], in[room];
static volatile double result;

static void compute(long cells) {
  double x = result;
  for (long i = 0; i < cells; i++) x = x * 0.999 + 1;
  result = x;
}

// A rank's part of `whole`, which `parts` ranks share in strong scaling.
static int part(int whole, int parts, int weak_parts) { return whole / (is_strong ? parts : weak_parts); }
static void compute_share(void) { compute(part(1 << 22, ranks, 32)); }

static void sum(void) { MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

// An open line with blocking calls: the even ranks send first.
static void line(void) {
  for (int step = 0; step < steps; step++) {
    for (int peer = rank - 1; peer <= rank + 1; peer += 2) {
      if (peer < 0 || peer == ranks) continue;
      if (rank % 2 == 0) MPI_Send(out, 512, MPI_DOUBLE, peer, step, MPI_COMM_WORLD);
      MPI_Recv(in, 512, MPI_DOUBLE, peer, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (rank % 2 == 1) MPI_Send(out, 512, MPI_DOUBLE, peer, step, MPI_COMM_WORLD);
    }
    compute_share();
    sum();
  }
}

// A periodic square with diagonal neighbours, which MPI is not told about.
static void square(void) {
  int side = (int)lround(sqrt(ranks)), edge = part(4800, side, 4);
  for (int step = 0; step < steps; step++) {
    MPI_Request requests[16];
    int count = 0;
    for (int i = 0; i < 9; i++) {
      int dx = i % 3 - 1, dy = i / 3 - 1, size = dx && dy ? 1 : edge;
      int peer = (rank / side + dy + side) % side * side + (rank % side + dx + side) % side;
      if (i == 4) continue;
      MPI_Irecv(in + i * edge, size, MPI_DOUBLE, peer, 8 - i, MPI_COMM_WORLD, &requests[count++]);
      MPI_Isend(out, size, MPI_DOUBLE, peer, i, MPI_COMM_WORLD, &requests[count++]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    compute_share();
  }
}

static MPI_Comm make_grid(int dimensions, int is_periodic, int* extents) {
  int periods[] = {is_periodic, is_periodic, is_periodic, is_periodic};
  MPI_Comm grid;
  MPI_Dims_create(ranks, dimensions, extents);
  MPI_Cart_create(MPI_COMM_WORLD, dimensions, extents, periods, 0, &grid);
  return grid;
}

static void stencil(int dimensions, int is_periodic, int cells) {
  int extents[4] = {0};
  MPI_Comm grid = make_grid(dimensions, is_periodic, extents);
  for (int step = 0; step < steps; step++) {
    for (int axis = 0; axis < dimensions; axis++) {
      int face = 1, from, to;
      for (int other = 0; other < dimensions; other++)
        if (other != axis) face *= part(cells, extents[other], 3);
      for (int way = -1; way <= 1; way += 2) {
        MPI_Cart_shift(grid, axis, way, &from, &to);
        MPI_Sendrecv(out, face, MPI_DOUBLE, to, 0, in, face, MPI_DOUBLE, from, 0, grid, MPI_STATUS_IGNORE);
      }
    }
    compute_share();
    sum();
  }
}
static void cube(void) { stencil(3, 0, 120); }
static void tesseract(void) { stencil(4, 1, 24); }

// Each block visits every rank, as in an n-body code.
static void ring(void) {
  int block = part(1 << 13, ranks, 32);
  for (int step = 0; step < steps; step++) {
    for (int turn = 1; turn < ranks; turn++) {
      MPI_Sendrecv(out, block, MPI_DOUBLE, (rank + 1) % ranks, 0, in, block, MPI_DOUBLE,
                   (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      compute((long)block * block / 8);
    }
    sum();
  }
}

// A gather to all by recursive doubling.
static void butterfly(void) {
  int block = part(1 << 15, ranks, 64);
  for (int step = 0; step < steps; step++) {
    compute_share();
    for (int bit = 1; bit < ranks; bit *= 2)
      MPI_Sendrecv(out, block * bit, MPI_DOUBLE, rank ^ bit, bit, in, block * bit, MPI_DOUBLE, rank ^ bit,
                   bit, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

// Up a binomial tree, and down a binary one.
static void trees(void) {
  for (int step = 0; step < steps; step++) {
    compute_share();
    int bit = 1;
    for (; bit < ranks && !(rank & bit); bit *= 2)
      if (rank + bit < ranks) MPI_Recv(in, 999, MPI_DOUBLE, rank + bit, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank > 0) MPI_Send(out, 999, MPI_DOUBLE, rank - bit, 0, MPI_COMM_WORLD);
    if (rank > 0) MPI_Recv(in, 99, MPI_DOUBLE, (rank - 1) / 2, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int child = 2 * rank + 1; child <= 2 * rank + 2 && child < ranks; child++)
      MPI_Send(out, 99, MPI_DOUBLE, child, 1, MPI_COMM_WORLD);
  }
}

// Rank 0 hands out the work, and takes the results as they come.
static void root(void) {
  int block = part(1 << 14, ranks, 32);
  MPI_Request* requests = malloc(ranks * sizeof *requests);
  for (int step = 0; step < steps; step++) {
    if (rank == 0) {
      for (int peer = 1; peer < ranks; peer++)
        MPI_Isend(out, block, MPI_DOUBLE, peer, peer, MPI_COMM_WORLD, &requests[peer]);
      MPI_Waitall(ranks - 1, requests + 1, MPI_STATUSES_IGNORE);
      for (int peer = 1; peer < ranks; peer++) {
        MPI_Recv(in, block, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        compute(4L * block);
      }
    } else {
      MPI_Recv(in, block, MPI_DOUBLE, 0, rank, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      compute_share();
      MPI_Send(out, block, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
  }
  free(requests);
}

// A matrix product by broadcasts along rows and columns.
static void rows(void) {
  int side = (int)lround(sqrt(ranks)), edge = part(240, side, 4);
  MPI_Comm row, column;
  MPI_Comm_split(MPI_COMM_WORLD, rank / side, rank, &row);
  MPI_Comm_split(MPI_COMM_WORLD, rank % side, rank, &column);
  for (int step = 0; step < steps; step++) {
    for (int owner = 0; owner < side; owner++) {
      MPI_Bcast(out, edge * edge, MPI_DOUBLE, owner, row);
      MPI_Bcast(out, edge * edge, MPI_DOUBLE, owner, column);
      compute((long)edge * edge * edge / 8);
    }
    sum();
  }
}

// A transposition within each plane of a cube.
static void planes(void) {
  int extents[3] = {0}, members;
  MPI_Comm plane;
  MPI_Cart_sub(make_grid(3, 0, extents), (int[]){1, 0, 1}, &plane);
  MPI_Comm_size(plane, &members);
  int block = part(1 << 19, ranks, 32) / members;
  for (int step = 0; step < steps; step++) {
    compute_share();
    MPI_Alltoall(out, block, MPI_DOUBLE, in, block, MPI_DOUBLE, plane);
  }
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } patterns[] = {{"line", line}, {"square", square},       {"cube", cube},   {"tesseract", tesseract},
                  {"ring", ring}, {"butterfly", butterfly}, {"trees", trees}, {"root", root},
                  {"rows", rows}, {"planes", planes}};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  void (*run)(void) = NULL;
  for (size_t i = 0; argc == 3 && i < sizeof patterns / sizeof *patterns; i++)
    if (strcmp(argv[1], patterns[i].name) == 0) run = patterns[i].run;
  if (run == NULL) {
    fprintf(stderr, "usage: patterns NAME strong|weak\n");
    MPI_Abort(MPI_COMM_WORLD, 2);
    return 2;
  }
  is_strong = strcmp(argv[2], "strong") == 0;
  run();
  MPI_Finalize();
  return 0;
}
