// What --phase main replays: a trace with marks where its main loop begins and ends.
#pragma once

#include <memory>
#include <string>

#include "trace/trace.h"

namespace ti {

// The levels of the phases that with_main_phase() marks.
inline constexpr int32_t main_phase = INT32_MIN;
inline constexpr int32_t end_phase = INT32_MIN + 1;
inline bool is_mark(const Action& action) { return action.kind == Kind::phase && action.level <= end_phase; }
// "main", or the number.
std::string name_of_phase(int32_t level);

// The trace with its steps as a phase, in place of those of MPI_Pcontrol. Throws InputError if it has none.
std::unique_ptr<Trace> with_main_phase(std::unique_ptr<Trace> trace);

}  // namespace ti
