#include "runtime/shown_nodes.h"

#include <algorithm>

#include "runtime/call.h"
#include "runtime/notices.h"

namespace ti::runtime {
namespace {

int ranks_on_shown_node = 0;

}  // namespace

int choose_shown_nodes() {
  const char* text = std::getenv("TI_RANKS_PER_NODE");
  if (text == nullptr || *text == '\0') return 0;
  char* end = nullptr;
  long ranks = std::strtol(text, &end, 10);
  if (*end == '\0' && ranks > 0)
    ranks_on_shown_node = static_cast<int>(std::min<long>(ranks, recorder.ranks));
  else if (recorder.rank == 0)
    say("warning: TI_RANKS_PER_NODE is '%.40s', not a whole number above zero, so the program sees the real "
        "nodes",
        text);
  return ranks_on_shown_node;
}

void narrow_to_shown_node(MPI_Comm* shared) {
  if (ranks_on_shown_node == 0 || *shared == MPI_COMM_NULL) return;
  MPI_Comm narrow = MPI_COMM_NULL;
  if (PMPI_Comm_split(*shared, recorder.rank / ranks_on_shown_node, 0, &narrow) != MPI_SUCCESS) return;
  PMPI_Comm_free(shared);
  *shared = narrow;
}

// The names are of one length, since programs often compare only as much as their own has.
void name_shown_node(char* name, int* length) {
  if (ranks_on_shown_node == 0) return;
  int digits = std::snprintf(nullptr, 0, "%d", (recorder.ranks - 1) / ranks_on_shown_node);
  *length =
      std::snprintf(name, MPI_MAX_PROCESSOR_NAME, "node-%0*d", digits, recorder.rank / ranks_on_shown_node);
}

}  // namespace ti::runtime
