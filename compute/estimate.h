// The time that a recording's compute would take on cores of its own.
#pragma once

#include "trace/trace.h"

namespace ti {

struct EstimateOptions {
  bool keeps_amounts = false;         // Only TraceInfo::estimate is added.
  const Trace* rates_from = nullptr;  // Another recording of the same program,
  std::string rates_name;             // and what the user calls it.
};

// The same trace, with the estimate as each compute's amount. It reads the trace once, now. One in flops has
// no clock to correct, and comes back as it is.
std::unique_ptr<Trace> estimate_compute(std::unique_ptr<Trace> trace, const EstimateOptions& options = {});

}  // namespace ti
