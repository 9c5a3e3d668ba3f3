// Spends a budget of time on all patterns and sizes of one path.
#include <math.h>
#include <stdlib.h>

#include "probe.h"

typedef struct {
  const char* name;
  Pattern* pattern;
  int bytes;
  int repetitions;
} Cell;

enum { most_sizes = 64, most_cells = 8 * most_sizes };

static double agreed(const Pair* pair, double leaders_value) {
  MPI_Bcast(&leaders_value, 1, MPI_DOUBLE, 0, pair->comm);
  return leaders_value;
}

static int by_value(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

// Closer together where time starts to grow with size, and on both sides of the protocol switch. They end
// where one message takes `longest` seconds, but not before the switch is well behind.
static int choose_sizes(const Pair* pair, int eager_limit, double longest, int* sizes) {
  int count = 0;
  sizes[count++] = 0;
  for (int half_octave = 6; half_octave <= 2 * log2(largest_message);
       half_octave += half_octave < 16 ? 2 : 1) {
    int bytes = (int)exp2(half_octave / 2.0);
    if (abs(bytes - eager_limit) > eager_limit / 8) sizes[count++] = bytes;
    if (bytes < 256 << 10) continue;
    double first = ping_pong(pair, bytes, 1);
    if (agreed(pair, fmin(first, ping_pong(pair, bytes, 1))) > longest) break;
  }
  if (eager_limit > 0 && eager_limit < sizes[count - 1]) {
    sizes[count++] = eager_limit;
    sizes[count++] = eager_limit + 1;
  }
  qsort(sizes, count, sizeof *sizes, by_value);
  return count;
}

static int list_cells(const int* sizes, int size_count, int eager_limit, Cell* cells) {
  int count = 0;
  for (int i = 0; i < size_count; ++i) {
    int bytes = sizes[i];
    cells[count++] = (Cell){"ping-pong", ping_pong, bytes};
    cells[count++] = (Cell){"train", train, bytes};
    cells[count++] = (Cell){"exchange", exchange, bytes};
    if (bytes == 0 || (bytes >= 4096 && sizes[i - 1] < 4096)) {
      cells[count++] = (Cell){"answered", answered, bytes};
      cells[count++] = (Cell){"answered-after-rest", answered_after_rest, bytes};
    }
    // Much of a shorter one leaves within the call.
    if (bytes >= 128 << 10 && bytes <= 512 << 10) cells[count++] = (Cell){"interrupted", interrupted, bytes};
    cells[count++] = (Cell){"send", send_call, bytes};
    if (bytes <= eager_limit + 1) cells[count++] = (Cell){"isend", isend_call, bytes};
    if (bytes <= eager_limit) cells[count++] = (Cell){"recv", recv_call, bytes};
  }
  if (sizes[size_count - 1] > eager_limit) {
    cells[count++] = (Cell){"receiver-away", receiver_away, sizes[size_count - 1]};
    cells[count++] = (Cell){"sender-away", sender_away, sizes[size_count - 1]};
  }
  return count;
}

// Warms the cell up, and finds how many repetitions fill `seconds`.
static int repetitions_for(const Pair* pair, const Cell* cell, double seconds) {
  for (int repetitions = 1;; repetitions *= 4) {
    double start = MPI_Wtime();
    cell->pattern(pair, cell->bytes, repetitions);
    double spent = agreed(pair, MPI_Wtime() - start);
    if (spent > seconds / 8) return (int)ceil(repetitions * seconds / spent);
  }
}

int measure_path(const char* path, const Pair* pair, double seconds) {
  ping_pong(pair, 1 << 16, 8);  // Connections are made on first use.
  int eager_limit = find_eager_limit(pair);
  if (pair->leads) report("%s eager-limit %d", path, eager_limit);
  int sizes[most_sizes];
  int size_count = choose_sizes(pair, eager_limit, seconds / 1000, sizes);
  Cell cells[most_cells];
  int count = list_cells(sizes, size_count, eager_limit, cells);
  // On a slow link, a socket's buffer holds more than any of those sizes.
  int largest = sizes[size_count - 1];
  double rate = largest / agreed(pair, ping_pong(pair, largest, 1));
  double beyond = fmin(rate * seconds / 50, largest_message / 2.0);
  if (beyond > largest) cells[count++] = (Cell){"after-send", after_send, (int)beyond};
  // Within the time for which TCP holds back an acknowledgement.
  cells[count++] = (Cell){"receiver-leaves", receiver_leaves,
                          (int)fmin(fmax(rate * 0.035, 1 << 17), largest_message / 2.0)};
  for (int i = 0; i < count; ++i)
    cells[i].repetitions = repetitions_for(pair, &cells[i], 0.7 * seconds / (count * rounds));

  for (int round = 0; round < rounds; ++round) {
    for (const Cell* cell = cells; cell < cells + count; ++cell) {
      // The first repetition after another pattern is not typical.
      if (cell->repetitions > 2) cell->pattern(pair, cell->bytes, 1);
      MPI_Barrier(pair->comm);
      double time = cell->pattern(pair, cell->bytes, cell->repetitions);
      int messages = cell->pattern == train ? train_length(cell->bytes) : 1;
      if (pair->leads) report("%s %s %d %d %.6e", path, cell->name, cell->bytes, messages, fmax(time, 0));
    }
  }
  // Two rendezvous in opposite directions can hold each other up, so an eager size is the better test.
  return eager_limit >= 16 << 10 && eager_limit < largest ? eager_limit : largest;
}

// Every rank sends a word and receives one, at distances that double, as in a barrier or a small reduction.
static double rotation(MPI_Comm crowd, int rank, int size, int steps) {
  double start = MPI_Wtime();
  for (int step = 0, distance = 1; step < steps; ++step, distance = 2 * distance < size ? 2 * distance : 1) {
    double in = 0;
    MPI_Sendrecv(&start, 1, MPI_DOUBLE, (rank + distance) % size, 0, &in, 1, MPI_DOUBLE,
                 (rank + size - distance) % size, 0, crowd, MPI_STATUS_IGNORE);
  }
  return (MPI_Wtime() - start) / steps;
}

// Rank 0 sends to two others at once, and returns how far apart their answers come.
static double fan_out(MPI_Comm crowd, int rank, char* buffer, int bytes) {
  MPI_Barrier(crowd);
  if (rank == 1 || rank == 2) {
    MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, crowd, MPI_STATUS_IGNORE);
    MPI_Send(buffer, 0, MPI_BYTE, 0, 0, crowd);
  }
  if (rank != 0) return 0;
  for (int peer = 1; peer <= 2; ++peer) MPI_Send(buffer, bytes, MPI_BYTE, peer, 0, crowd);
  MPI_Recv(buffer, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, crowd, MPI_STATUS_IGNORE);
  double first = MPI_Wtime();
  MPI_Recv(buffer, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, crowd, MPI_STATUS_IGNORE);
  return MPI_Wtime() - first;
}

void measure_crowd(const char* path, MPI_Comm crowd, const Pair* pair, int bytes) {
  enum { repetitions = 12 };
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(crowd, &rank);
  MPI_Comm_size(crowd, &size);
  exchange(pair, bytes, repetitions);
  double step = rotation(crowd, rank, size, 32);
  MPI_Allreduce(MPI_IN_PLACE, &step, 1, MPI_DOUBLE, MPI_MAX, crowd);
  int steps = (int)fmin(32 + 0.2 / step, 2000);
  for (int round = 0; round < rounds; ++round) {
    MPI_Barrier(crowd);
    double time = exchange(pair, bytes, repetitions);
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, crowd);
    if (rank == 0) report("%s crowd %d %d %.6e", path, bytes, size, time);
    time = rotation(crowd, rank, size, steps);
    if (rank == 0) report("%s rotation 8 %d %.6e", path, size, time);
    for (int spread = 8 << 10; spread <= 32 << 10; spread *= 2) {
      time = 0;
      for (int i = 0; i < repetitions; ++i) time += fan_out(crowd, rank, pair->buffer, spread) / repetitions;
      if (rank == 0) report("%s fan-out %d 2 %.6e", path, spread, time);
    }
  }
}
