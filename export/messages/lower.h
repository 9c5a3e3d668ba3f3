#pragma once

#include "export/formats.h"
#include "export/messages/sink.h"

namespace ti::messages {

// Gives `sink` the whole trace, one rank after another, and warns about what that does not keep. Unreadable
// input throws before the sink gets anything.
void lower_trace(const ExportJob& job, const Target& target, Sink& sink);

// Flop/s of one core of the rank's host.
double speed_of(const Scenario& scenario, Rank rank);

}  // namespace ti::messages
