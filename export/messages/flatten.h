#pragma once

#include "export/formats.h"
#include "export/messages/sink.h"

namespace ti::messages {

// Gives `sink` the whole trace, one rank after another, and warns about what that does not keep. Unreadable
// input throws before the sink gets anything.
void flatten_trace(const ExportJob& job, const Target& target, Sink& sink);
// In excerpt.cpp: what that does for a selection.
void flatten_excerpt(ExportJob job, Sink& sink);

}  // namespace ti::messages
