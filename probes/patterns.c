// Ways to move messages between two ranks. Where it can, a rank sends what it has just received, so the data
// is as new to the receiver's cache as a program's is.
#include "probe.h"

enum { data_tag, signal_tag, longest_train = 8 };

static void send_data(const Pair* pair, int bytes) {
  MPI_Send(pair->buffer, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm);
}

static void receive_data(const Pair* pair, int bytes) {
  MPI_Recv(pair->buffer, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm, MPI_STATUS_IGNORE);
}

// The follower's side of any round trip.
static double echo(const Pair* pair, int bytes_in, int bytes_out, int repetitions) {
  for (int i = 0; i < repetitions; ++i) {
    receive_data(pair, bytes_in);
    send_data(pair, bytes_out);
  }
  return 0;
}

static double round_trips(const Pair* pair, int bytes_out, int bytes_back, int repetitions) {
  if (!pair->leads) return echo(pair, bytes_out, bytes_back, repetitions);
  double start = MPI_Wtime();
  for (int i = 0; i < repetitions; ++i) {
    send_data(pair, bytes_out);
    receive_data(pair, bytes_back);
  }
  return (MPI_Wtime() - start) / repetitions;
}

// Stays outside MPI, as a program that computes does.
static void rest(double seconds) {
  for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) continue;
}

// What reading the clock adds to an interval.
static double clock_cost(void) {
  double least = 1;
  for (int i = 0; i < 20; ++i) {
    double start = MPI_Wtime();
    double cost = MPI_Wtime() - start;
    if (cost < least) least = cost;
  }
  return least;
}

double ping_pong(const Pair* pair, int bytes, int repetitions) {
  return round_trips(pair, bytes, bytes, repetitions) / 2;
}

double answered(const Pair* pair, int bytes, int repetitions) {
  return round_trips(pair, bytes, 0, repetitions);
}

double answered_after_rest(const Pair* pair, int bytes, int repetitions) {
  double total = round_trips(pair, bytes, 0, 1);
  double pause = 2 * total;
  total = 0;
  for (int i = 0; i < repetitions; ++i) {
    rest(pause);
    total += round_trips(pair, bytes, 0, 1);
  }
  return total / repetitions;
}

int train_length(int bytes) { return bytes <= 16 << 10 ? longest_train : bytes <= 128 << 10 ? 3 : 2; }

double train(const Pair* pair, int bytes, int repetitions) {
  MPI_Request requests[longest_train];
  int length = train_length(bytes);
  double start = MPI_Wtime();
  for (int turn = 0; turn < 2 * repetitions; ++turn) {
    for (int i = 0; i < length; ++i) {
      char* data = pair->buffer + (long)i * bytes;
      if (turn % 2 != pair->leads)
        MPI_Isend(data, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm, &requests[i]);
      else
        MPI_Irecv(data, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm, &requests[i]);
    }
    for (int i = 0; i < length; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  return (MPI_Wtime() - start) / (2 * repetitions);
}

double exchange(const Pair* pair, int bytes, int repetitions) {
  double start = MPI_Wtime();
  for (int i = 0; i < repetitions; ++i)
    MPI_Sendrecv(pair->buffer + (long)(i % 2) * bytes, bytes, MPI_BYTE, pair->peer, data_tag,
                 pair->buffer + (long)(1 - i % 2) * bytes, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm,
                 MPI_STATUS_IGNORE);
  // The leader's last message may still be on its way.
  MPI_Barrier(pair->comm);
  return (MPI_Wtime() - start) / repetitions;
}

static double time_sends(const Pair* pair, int bytes, int repetitions, int blocking) {
  if (!pair->leads) return echo(pair, bytes, bytes, repetitions);
  double total = 0;
  for (int i = 0; i < repetitions; ++i) {
    MPI_Request request = MPI_REQUEST_NULL;
    double start = MPI_Wtime();
    if (blocking)
      send_data(pair, bytes);
    else
      MPI_Isend(pair->buffer, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm, &request);
    total += MPI_Wtime() - start;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    receive_data(pair, bytes);
  }
  return total / repetitions - clock_cost();
}

double send_call(const Pair* pair, int bytes, int repetitions) {
  return time_sends(pair, bytes, repetitions, 1);
}
double isend_call(const Pair* pair, int bytes, int repetitions) {
  return time_sends(pair, bytes, repetitions, 0);
}

double recv_call(const Pair* pair, int bytes, int repetitions) {
  double pause = 1.5 * round_trips(pair, bytes, bytes, 1);
  if (!pair->leads) return echo(pair, bytes, bytes, repetitions);
  double total = 0;
  for (int i = 0; i < repetitions; ++i) {
    send_data(pair, bytes);
    rest(pause);
    double start = MPI_Wtime();
    receive_data(pair, bytes);
    total += MPI_Wtime() - start;
  }
  return total / repetitions - clock_cost();
}

// Stays outside MPI, and adds up the jumps of the clock.
static double time_lost_in(double seconds) {
  double least_jump = 10 * clock_cost() + 2e-7;
  double lost = 0;
  for (double last = MPI_Wtime(), end = last + seconds; last < end;) {
    double now = MPI_Wtime();
    if (now - last > least_jump) lost += now - last;
    last = now;
  }
  return lost;
}

double interrupted(const Pair* pair, int bytes, int repetitions) {
  double pause = round_trips(pair, bytes, 0, 1);
  if (!pair->leads) return echo(pair, bytes, 0, repetitions);
  double total = 0;
  for (int i = 0; i < repetitions; ++i) {
    double start = MPI_Wtime();
    send_data(pair, bytes);
    double left = pause - (MPI_Wtime() - start);
    total += time_lost_in(left);
    receive_data(pair, 0);
    total -= time_lost_in(left);  // The system's own interruptions.
  }
  return total / repetitions;
}

double after_send(const Pair* pair, int bytes, int repetitions) {
  if (!pair->leads) return echo(pair, bytes, 0, repetitions);
  double total = 0;
  for (int i = 0; i < repetitions; ++i) {
    send_data(pair, bytes);
    double start = MPI_Wtime();
    receive_data(pair, 0);
    total += MPI_Wtime() - start;
  }
  return total / repetitions;
}

static double receive_after_rest(const Pair* pair, int bytes, int repetitions, int lets_it_start) {
  double pause = (lets_it_start ? 1 : 3) * round_trips(pair, bytes, 0, 1);
  if (!pair->leads) return echo(pair, 0, bytes, repetitions);
  double total = 0;
  for (int i = 0; i < repetitions; ++i) {
    MPI_Request request;
    if (lets_it_start) {
      send_data(pair, 0);
      MPI_Probe(pair->peer, data_tag, pair->comm, MPI_STATUS_IGNORE);
    }
    MPI_Irecv(pair->buffer, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm, &request);
    if (!lets_it_start) send_data(pair, 0);
    rest(pause);
    double start = MPI_Wtime();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    total += MPI_Wtime() - start;
  }
  return total / repetitions;
}

double receiver_away(const Pair* pair, int bytes, int repetitions) {
  return receive_after_rest(pair, bytes, repetitions, 0);
}
double receiver_leaves(const Pair* pair, int bytes, int repetitions) {
  return receive_after_rest(pair, bytes, repetitions, 1);
}

// A send may end before its message does, so the receiver answers.
double sender_away(const Pair* pair, int bytes, int repetitions) {
  double pause = 3 * round_trips(pair, bytes, 0, 1);
  if (!pair->leads) return echo(pair, bytes, 0, repetitions);
  double total = 0;
  for (int i = 0; i < repetitions; ++i) {
    MPI_Request request;
    MPI_Isend(pair->buffer, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm, &request);
    rest(pause);
    double start = MPI_Wtime();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    receive_data(pair, 0);
    total += MPI_Wtime() - start;
  }
  return total / repetitions;
}

// The follower stays inside MPI, but posts the receive only when it is told the outcome.
static int leaves_unasked(const Pair* pair, int bytes) {
  double patience = 0.02 + 2 * round_trips(pair, bytes, 0, 1);
  int done = 0;
  if (!pair->leads) {
    MPI_Recv(&done, 1, MPI_INT, pair->peer, signal_tag, pair->comm, MPI_STATUS_IGNORE);
    receive_data(pair, bytes);
    return done;
  }
  MPI_Request request;
  MPI_Isend(pair->buffer, bytes, MPI_BYTE, pair->peer, data_tag, pair->comm, &request);
  for (double end = MPI_Wtime() + patience; !done && MPI_Wtime() < end;)
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Send(&done, 1, MPI_INT, pair->peer, signal_tag, pair->comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return done;
}

// Noise can make an eager send look late, but never the reverse.
static int is_eager(const Pair* pair, int bytes) {
  for (int attempt = 0; attempt < 2; ++attempt)
    if (leaves_unasked(pair, bytes)) return 1;
  return 0;
}

int find_eager_limit(const Pair* pair) {
  int eager = -1;
  int above = 0;
  while (is_eager(pair, above)) {
    if (above == largest_message) return above;
    eager = above;
    above = above == 0 ? 256 : 2 * above;
  }
  while (above - eager > 1) {
    int middle = (eager + above) / 2;
    *(is_eager(pair, middle) ? &eager : &above) = middle;
  }
  return eager;
}
