#pragma once

#include "replay/collectives/call.h"

namespace ti::collectives {

// A collective on an inter-communicator. The call's rank and size count both groups; its root and its counts
// are as the program gave them.
void plan_between_groups(const Call& call, Communicator::Group local, Communicator::Group remote,
                         Schedule& schedule);

}  // namespace ti::collectives
