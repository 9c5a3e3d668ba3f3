// Collecting takes collectives, which would hang or confuse a rank that runs without the runtime or without
// TI_COLLECT. So the ranks first find each other through MPI's name service, which such a rank never notices:
// each publishes its name, and rank 0 publishes whether it found them all.

#include "runtime/collect.h"

#include <unistd.h>

#include <cerrno>
#include <cinttypes>

#include "runtime/call.h"
#include "runtime/folder.h"
#include "runtime/notices.h"
#include "toolchain/launcher_variables.h"

namespace ti::runtime {
namespace {

constexpr int piece_bytes = 1 << 20;

// An empty piece ends the file.
void send_file(MPI_Comm comm) {
  Scratch<char> piece(piece_bytes);
  int file = folder.open_file(recorder.rank);
  ssize_t size = 0;
  do {
    size = std::max<ssize_t>(0, read(file, piece.data(), piece_bytes));
    PMPI_Send(piece.data(), static_cast<int>(size), MPI_BYTE, 0, 0, comm);
  } while (size > 0);
  close(file);
}

void receive_file(int rank, MPI_Comm comm) {
  Scratch<char> piece(piece_bytes);
  int file = folder.create_file(rank);
  // A network file system may have been slow to show the file.
  if (file < 0 && errno != EEXIST) folder.warn(errno);
  for (int size = piece_bytes; size > 0;) {
    MPI_Status status;
    PMPI_Recv(piece.data(), piece_bytes, MPI_BYTE, rank, 0, comm, &status);
    PMPI_Get_count(&status, MPI_BYTE, &size);
    if (file >= 0 && write(file, piece.data(), size) != size) folder.warn(ENOSPC);
  }
  if (file >= 0) close(file);
}

void collect_files(MPI_Comm comm) {
  Scratch<char> missing(recorder.rank == 0 ? recorder.ranks : 0);
  for (int rank = 0; recorder.rank == 0 && rank < recorder.ranks; ++rank) {
    int file = folder.open_file(rank);
    missing[rank] = static_cast<char>(file < 0 && rank != 0);
    if (file >= 0) close(file);
  }
  char is_missing = 0;
  PMPI_Scatter(missing.data(), 1, MPI_CHAR, &is_missing, 1, MPI_CHAR, 0, comm);
  if (is_missing != 0) send_file(comm);
  for (int rank = 1; recorder.rank == 0 && rank < recorder.ranks; ++rank)
    if (missing[rank] != 0) receive_file(rank, comm);
#ifdef MPICH
  // Over TCP, MPICH 4.0 can hang in MPI_Finalize if one rank enters it while another is in an earlier call.
  // The first barrier makes the connections, so that all leave the second together.
  PMPI_Barrier(comm);
  PMPI_Barrier(comm);
  usleep(100'000);
#endif
}

// Only these launchers are known to have a name service.
bool spans_nodes() {
  for (const auto& launcher : {toolchain::open_mpi_variables, toolchain::mpich_variables})
    if (auto on_this_node = toolchain::number_in(launcher.ranks_on_node))
      return *on_this_node < recorder.ranks;
  return false;
}

// Ranks leave MPI_Init at about the same time, so one that takes longer than this to show up never will.
constexpr uint64_t patience = 5'000'000'000;
constexpr int verdict = -1;

class RollCall {
 public:
  // The program has had no chance to see or change the handlers yet.
  RollCall() {
    for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
      PMPI_Comm_get_errhandler(comm, &handler_of(comm));
      PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    }
  }
  RollCall(const RollCall&) = delete;
  ~RollCall() {
    for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
      PMPI_Comm_set_errhandler(comm, handler_of(comm));
      PMPI_Errhandler_free(&handler_of(comm));
    }
  }

  // The same on all ranks that ask. A rank answers only once it has seen rank 0, so one that gave up is
  // absent.
  bool are_all_present() {
    if (recorder.rank != 0)
      return await(0, patience) && publish(recorder.rank, "here") && await(verdict, UINT64_MAX) &&
             std::strcmp(value_, "all") == 0;
    if (!publish(0, "here")) return false;
    int absent = 1;
    while (absent < recorder.ranks && await(absent, patience)) ++absent;
    if (absent < recorder.ranks)
      say("warning: rank %d runs without the ticc runtime or without TI_COLLECT, so the trace's files stay "
          "on "
          "their nodes",
          absent);
    return publish(verdict, absent == recorder.ranks ? "all" : "some") && absent == recorder.ranks;
  }

 private:
  MPI_Errhandler& handler_of(MPI_Comm comm) { return handlers_[comm == MPI_COMM_SELF ? 1 : 0]; }

  const char* name_of(int rank) {
    std::snprintf(name_, sizeof name_, "ticc-%" PRIx64 "-%d", folder.run(), rank);
    return name_;
  }

  bool publish(int rank, const char* value) {
    return PMPI_Publish_name(name_of(rank), MPI_INFO_NULL, value) == MPI_SUCCESS;
  }

  bool await(int rank, uint64_t nanoseconds) {
    uint64_t start = nanoseconds_on(CLOCK_MONOTONIC);
    for (;;) {
      if (PMPI_Lookup_name(name_of(rank), MPI_INFO_NULL, value_) == MPI_SUCCESS) return true;
      uint64_t waited = nanoseconds_on(CLOCK_MONOTONIC) - start;
      if (waited > nanoseconds) return false;
      usleep(std::clamp<uint64_t>(waited / 2'000, 1'000, 500'000));  // Half as long again, in microseconds.
    }
  }

  MPI_Errhandler handlers_[2] = {};
  char name_[64] = {};
  char value_[4 * MPI_MAX_PORT_NAME] = {};  // The library's own limit may be higher.
};

MPI_Comm own_world = MPI_COMM_NULL;

int at_the_end(MPI_Comm /*comm*/, int /*key*/, void* close_trace, void* /*extra*/) {
  reinterpret_cast<void (*)()>(close_trace)();
  collect_files(own_world);
  return MPI_SUCCESS;
}

}  // namespace

void arrange_collection(void (*close_trace)()) {
  if (!variable_is("TI_COLLECT", "1") || !spans_nodes() || !RollCall().are_all_present()) return;
  // Later, a copy would run the program's callbacks.
  if (PMPI_Comm_dup(MPI_COMM_WORLD, &own_world) != MPI_SUCCESS) return;
  // Attributes are deleted in reverse order. MPICH still takes calls while it deletes the world's, after
  // these.
#ifdef MPICH
  MPI_Comm last = MPI_COMM_WORLD;
#else
  MPI_Comm last = MPI_COMM_SELF;
#endif
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_the_end, &key, nullptr);
  PMPI_Comm_set_attr(last, key, reinterpret_cast<void*>(close_trace));
}

}  // namespace ti::runtime
