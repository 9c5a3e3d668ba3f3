// What a fuzzer does with a trace that opened: whatever a reader lets through, check and replay must survive.
#pragma once

#include <cmath>
#include <cstdlib>

#include "analysis/check/check.h"
#include "replay/replay.h"
#include "support/error.h"
#include "test/trace/skims.h"
#include "trace/validate.h"

namespace ti {

// A larger trace is not worth the time.
inline constexpr Rank most_fuzzed_ranks = 64;

// Throws InputError.
inline void run_trace(const Trace& trace) {
  if (trace.info().ranks > most_fuzzed_ranks) return;
  Warnings warnings;
  auto reader = trace.read_all(warnings);
  Action action;
  for (Rank rank = 0; rank < trace.info().ranks; ++rank)
    while (reader->next(rank, action))
      if (!why_invalid(action, rank).empty()) std::abort();
  if (!skims_as_it_reads(trace)) std::abort();

  check::find_faults(trace, warnings);
  for (Model model : {Model::flow, Model::loggp}) {
    try {
      Scenario scenario = make_scenario({.model = model}, trace.info(), warnings);
      if (std::isnan(replay(trace, scenario, warnings).simulated_time)) std::abort();
    } catch (const ProgramFault&) {
    }
  }
}

}  // namespace ti
