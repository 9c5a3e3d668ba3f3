// With TI_RANKS_PER_NODE, a program that asks for its node is shown one of the cluster that it will be
// replayed on.
#pragma once

#include <mpi.h>

namespace ti::runtime {

// Reads the variable, once MPI has started. 0 if the program sees the real nodes.
int choose_shown_nodes();

// Replaces `*shared`, whose ranks share a real node, by those of them that share a shown one.
void narrow_to_shown_node(MPI_Comm* shared);
// Replaces what MPI_Get_processor_name has written.
void name_shown_node(char* name, int* length);

}  // namespace ti::runtime
