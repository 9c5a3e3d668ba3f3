// Other tools' traces as ours. A new format is one file with a reader that fills a Run, and a row in
// import.cpp.
//
// Such a trace has each rank's view, with gaps. So the two ends of each message, and the members of each
// collective, are first brought together. Where something has to be guessed, the guess never waits for what
// came later in the traced run, so that the result does not hang. All of it goes through sorts that spill to
// disk.
#pragma once

#include <functional>
#include <string>

#include "import/run.h"

namespace ti::foreign {

// Tells the format from the contents. Throws InputError.
void read_run(const std::string& path, Run& run);

// Gives each rank's actions in turn. Once only.
void make_actions(Run& run, const std::function<void(const Action&)>& add,
                  const std::function<void(Rank)>& end_rank);

}  // namespace ti::foreign
