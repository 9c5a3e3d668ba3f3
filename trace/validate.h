#pragma once

#include <string>

#include "trace/trace.h"

namespace ti {

// No message is this large, and sums of many such sizes still fit in 64 bits.
inline constexpr int64_t max_message_bytes = int64_t{1} << 50;
inline constexpr int32_t max_request_number = 1 << 26;

// Why `rank` cannot do `action`, or empty if it keeps all that Reader promises.
std::string why_invalid(const Action& action, Rank rank);

// Whether the recording's node and the teams are within their limits.
bool has_valid_cores(const TraceInfo& info);

}  // namespace ti
