// Chooses the rank of the base that each rank of another grid copies.
#pragma once

#include "scale/structure.h"

namespace ti::scale {

// By rank. Empty if the base lacks a class that the grid has.
std::vector<Rank> donors_for(const Structure& structure, const Grid& grid);

}  // namespace ti::scale
