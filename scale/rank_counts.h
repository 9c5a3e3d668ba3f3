// Which numbers of ranks a program can take, as far as its recordings show.
#pragma once

#include "scale/structure.h"

namespace ti::scale {

// Why the program's calls cannot be laid on the grid, as the end of "it needs"; empty if they can.
std::string need_unmet_by(const Structure& structure, const Grid& grid);
// The same for the grid that the program would choose.
std::string need_unmet_by(const Structure& structure, Rank ranks);

// The nearest that it can take below `ranks` (`direction` -1) or above (1), within a factor of 8.
std::optional<Rank> next_count(const Structure& structure, Rank ranks, int direction);

}  // namespace ti::scale
