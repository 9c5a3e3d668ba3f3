// Runs each collective in Open MPI, and compares the messages that its monitoring counted with the plan of
// the openmpi profile. Arguments: the largest size in bytes, then numbers of ranks.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <set>

#include "replay/collectives/profile.h"

using enum ti::Collective;

// The sizes of this rank's messages, by destination.
using Messages = std::map<int, std::multiset<size_t>>;
Messages monitored;

// Open MPI's monitoring reports every message to this function. Its own version only adds them up.
extern "C" void mca_common_monitoring_record_pml(int world_rank, size_t bytes, int) {
  monitored[world_rank].insert(bytes);
}

std::string listed(const Messages& messages) {
  std::string text;
  for (const auto& [peer, sizes] : messages)
    for (size_t bytes : sizes) text += " " + std::to_string(bytes) + ">" + std::to_string(peer);
  return text.substr(0, 80);
}

Messages planned(const ti::CollectiveCall& call) {
  static const ti::collectives::Library library(ti::openmpi_profile.choose, {});
  ti::Schedule schedule;
  library.plan(call, schedule);
  Messages messages;
  for (const ti::Step& step : schedule.steps())
    if (step.op == ti::Step::Op::send || step.op == ti::Step::Op::isend)
      messages[step.peer].insert(step.bytes);
  return messages;
}

// Runs a call, or its nonblocking form.
#define RUN(blocking, immediate, ...)                                               \
  (action.has(ti::flag::nonblocking) ? MPI_##immediate(__VA_ARGS__, comm, &request) \
                                     : MPI_##blocking(__VA_ARGS__, comm))

void run(const ti::Action& action, MPI_Comm comm, int size) {
  int n = action.send.count, root = action.root;
  std::vector<int> sends(action.lists->send_counts.begin(), action.lists->send_counts.end());
  std::vector<int> receives(action.lists->recv_counts.begin(), action.lists->recv_counts.end());
  std::vector<int> send_at(size), receive_at(size);
  std::exclusive_scan(sends.begin(), sends.end(), send_at.begin(), 0);
  std::exclusive_scan(receives.begin(), receives.end(), receive_at.begin(), 0);
  static std::vector<int> input, output;
  input.resize(std::max<size_t>(input.size(), size_t{1} * n * size + std::reduce(sends.begin(), sends.end()) +
                                                  std::reduce(receives.begin(), receives.end()) + 1));
  output.resize(input.size());
  int *in = input.data(), *out = output.data();
  MPI_Datatype type = MPI_INT;
  MPI_Request request = MPI_REQUEST_NULL;
  switch (action.collective) {
    case barrier: action.has(ti::flag::nonblocking) ? MPI_Ibarrier(comm, &request) : MPI_Barrier(comm); break;
    case bcast: RUN(Bcast, Ibcast, in, n, type, root); break;
    case reduce: RUN(Reduce, Ireduce, in, out, n, type, MPI_SUM, root); break;
    case allreduce: RUN(Allreduce, Iallreduce, in, out, n, type, MPI_SUM); break;
    case scan: RUN(Scan, Iscan, in, out, n, type, MPI_SUM); break;
    case exscan: RUN(Exscan, Iexscan, in, out, n, type, MPI_SUM); break;
    case gather: RUN(Gather, Igather, in, n, type, out, n, type, root); break;
    case gatherv:
      RUN(Gatherv, Igatherv, in, n, type, out, receives.data(), receive_at.data(), type, root);
      break;
    case scatter: RUN(Scatter, Iscatter, in, n, type, out, n, type, root); break;
    case scatterv:
      RUN(Scatterv, Iscatterv, in, sends.data(), send_at.data(), type, out, n, type, root);
      break;
    case allgather: RUN(Allgather, Iallgather, in, n, type, out, n, type); break;
    case allgatherv:
      RUN(Allgatherv, Iallgatherv, in, n, type, out, receives.data(), receive_at.data(), type);
      break;
    case alltoall: RUN(Alltoall, Ialltoall, in, n, type, out, n, type); break;
    case alltoallv:
      RUN(Alltoallv, Ialltoallv, in, sends.data(), send_at.data(), type, out, receives.data(),
          receive_at.data(), type);
      break;
    case reduce_scatter: RUN(Reduce_scatter, Ireduce_scatter, in, out, receives.data(), type, MPI_SUM); break;
    default: RUN(Reduce_scatter_block, Ireduce_scatter_block, in, out, n, type, MPI_SUM);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// The "v" forms get uneven counts, some of them zero.
ti::Action describe(ti::Collective kind, int count, int rank, int size, ti::Lists& lists) {
  auto uneven = [&](int index) { return (index + count) % 4 == 3 ? 0 : count + index % 3 * (count / 2); };
  bool varies = kind == gatherv || kind == scatterv || kind == allgatherv || kind == alltoallv ||
                kind == reduce_scatter;
  for (int peer = 0; peer < size && varies; ++peer) {
    lists.send_counts.push_back(uneven(kind == alltoallv ? peer + 2 * rank : peer));
    lists.recv_counts.push_back(uneven(kind == alltoallv ? rank + 2 * peer : peer));
  }
  bool rooted = kind == bcast || kind == reduce || (kind >= gather && kind <= scatterv);
  bool own_count = varies && kind != alltoallv && kind != reduce_scatter;
  ti::Side side{.count = own_count ? uneven(rank) : count, .type = ti::simgrid_datatype(1)};
  return {.collective = kind, .root = rooted ? count % size : 0, .send = side, .recv = side, .lists = &lists};
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<int> counts = {0, 1, 2, 3};
  for (int count = 4; count * 4 <= std::atoi(argv[1]); count *= 2)
    counts.push_back(count + counts.size() % 2 * 3);

  long totals[2] = {};  // Calls, and differences.
  for (int argument = 2; argument < argc; ++argument) {
    int size = std::atoi(argv[argument]);
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, rank, &comm);
    for (int number = 0; number <= int(reduce_scatter_block) && rank < size; ++number) {
      for (uint16_t flags : {uint16_t{0}, ti::flag::nonblocking}) {
        for (int count : counts) {
          auto kind = static_cast<ti::Collective>(number);
          if (kind == alltoallw || (kind == barrier && count > 0)) continue;
          ti::Lists lists;
          ti::Action action = describe(kind, count, rank, size, lists);
          action.flags = flags;
          monitored.clear();
          run(action, comm, size);
          monitored.erase(rank);
          totals[0] += rank == 0;
          Messages plan = planned({action, rank, size});
          if (plan == monitored) continue;
          ++totals[1];
          std::printf("collective %d flags %d ranks %d count %d rank %d sent%s, planned%s\n", number, flags,
                      size, count, rank, listed(monitored).c_str(), listed(plan).c_str());
        }
      }
    }
    // Idle ranks sleep, to leave the cores to the others.
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; usleep(10000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%ld calls, %ld differences\n", totals[0], totals[1]);
  MPI_Finalize();
}
