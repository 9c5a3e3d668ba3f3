// Brings the ranks' files together where the nodes share no folder.
#pragma once

namespace ti::runtime {

// Right after MPI_Init. If every rank asks for it, MPI_Finalize runs `close_trace` after the program's last
// callback, and then sends rank 0 the files that it cannot see.
void arrange_collection(void (*close_trace)());

}  // namespace ti::runtime
