// The MPI benchmark behind `ti calibrate`. It only measures: each result is a line on standard output, which
// analysis/calibration/measurements.cpp reads.
#pragma once

#include <mpi.h>

// Two ranks that measure together. The leader decides how long, and keeps the results.
typedef struct {
  MPI_Comm comm;
  int leads;
  int peer;
  char* buffer;
} Pair;

enum {
  rounds = 5,  // Each figure is measured this often, at different times, so that noise shows.
  largest_message = 8 << 20,
};

// Lines wait in memory until the end, so that printing disturbs nothing.
void report(const char* format, ...) __attribute__((format(printf, 1, 2)));

// A pattern returns the leader's mean seconds for one repetition.
typedef double Pattern(const Pair* pair, int bytes, int repetitions);

double ping_pong(const Pair* pair, int bytes, int repetitions);   // One way.
double train(const Pair* pair, int bytes, int repetitions);       // One way, of train_length() messages.
double exchange(const Pair* pair, int bytes, int repetitions);    // Both ways at once.
double send_call(const Pair* pair, int bytes, int repetitions);   // Inside MPI_Send.
double isend_call(const Pair* pair, int bytes, int repetitions);  // Inside MPI_Isend.
double recv_call(const Pair* pair, int bytes,
                 int repetitions);  // Inside MPI_Recv, of a message that is there.
double answered(const Pair* pair, int bytes, int repetitions);  // A message, and an empty answer.
double answered_after_rest(const Pair* pair, int bytes,
                           int repetitions);  // The same on a link that was idle.
// What a rank loses of its core, from the end of MPI_Send until the message has arrived.
double interrupted(const Pair* pair, int bytes, int repetitions);
// What is left of a message's time when its receiver, or its sender, comes back to MPI after a long rest.
double receiver_away(const Pair* pair, int bytes, int repetitions);
double sender_away(const Pair* pair, int bytes, int repetitions);
// The same for a receiver that lets the message start, and then rests for as long as it takes.
double receiver_leaves(const Pair* pair, int bytes, int repetitions);
// What is left of a message's time when its MPI_Send returns.
double after_send(const Pair* pair, int bytes, int repetitions);
int train_length(int bytes);

// The largest message whose send completes before its receive is posted; -1 if there is none.
int find_eager_limit(const Pair* pair);

// Measures every pattern at every size, and returns a size to measure a crowd with.
int measure_path(const char* path, const Pair* pair, double seconds);
// All pairs of `crowd` exchange at once, all its ranks pass short messages round, and one sends to two.
void measure_crowd(const char* path, MPI_Comm crowd, const Pair* pair, int bytes);

// Rates of this core: of counted work, of reductions and of copies.
void measure_processor(void);
// The cores that all ranks get together when they compute at once, and what one gets while the others wait.
// If they share cores, also what they get in short steps.
void measure_cores(void);
