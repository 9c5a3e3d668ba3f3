#pragma once

#include "wrappers/arguments.h"

namespace ti::wrappers {

// The compiler and all its arguments.
Words command_line(const Toolchain& tools, const Request& request);

// What -show, --showme:link and their like print. Throws std::runtime_error.
Words answer_query(const Toolchain& tools, Request request);

}  // namespace ti::wrappers
