#include "runtime/collect.h"

#include <unistd.h>

#include <cerrno>

#include "runtime/call.h"
#include "runtime/folder.h"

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

}  // namespace

bool should_collect() {
  if (!variable_is("TI_COLLECT", "1")) return false;
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"})
    if (const char* on_this_node = std::getenv(name)) return std::atoi(on_this_node) < recorder.ranks;
  return recorder.ranks > 1;
}

void collect_files() {
  MPI_Comm comm = MPI_COMM_NULL;
  if (PMPI_Comm_dup(MPI_COMM_WORLD, &comm) != MPI_SUCCESS) return;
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
  PMPI_Comm_free(&comm);
}

}  // namespace ti::runtime
