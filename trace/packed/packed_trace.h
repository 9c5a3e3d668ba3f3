#pragma once

#include "trace/trace.h"

namespace ti {

bool is_packed_trace(const std::string& path);
std::unique_ptr<Trace> open_packed_trace(const std::string& path);

}  // namespace ti
