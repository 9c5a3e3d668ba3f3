// A program that asks for its node goes on as the answer tells it, so its trace holds only for such nodes.
#pragma once

#include "replay/scenario.h"

namespace ti::node {

// The action makes a communicator or a window of the ranks that share a node.
bool makes_node_group(const Action& action);

// Throws InputError if a shared window, or a real share of the traffic, is on a group that the placement
// contradicts. It reads the whole trace.
void refuse_contradicted_nodes(const Trace& trace, const Scenario& scenario);

}  // namespace ti::node
