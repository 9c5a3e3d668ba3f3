// Brings the files of nodes that share no folder to rank 0's.
#pragma once

namespace ti::runtime {

// True on all ranks or on none: if TI_COLLECT is 1 and the run spans several nodes.
bool should_collect();

// Collective over the world, once each rank has closed its file.
void collect_files();

}  // namespace ti::runtime
