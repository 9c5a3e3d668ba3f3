// The steps of an import, in order.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "import/run.h"

namespace ti::foreign {

inline constexpr char only_main_threads[] =
    "only each rank's main thread is imported, without the MPI calls of others";
inline constexpr char partly_measured[] =
    "measurement was switched off for a part of the run, which is left out";

// Each fills the run from a file.
void read_otf2(const std::string& path, Run& run);
void read_paraver(const std::string& path, Run& run);

// Both move their records into Run::by_rank.
void pair_messages(Run& run);
void size_collectives(Run& run);

// Fills in the sizes of an action from a record that size_collectives() made.
void describe_collective(const Run& run, const Record& record, Action& action, Lists& lists);

}  // namespace ti::foreign
