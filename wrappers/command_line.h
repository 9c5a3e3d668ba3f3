#pragma once

#include "wrappers/arguments.h"

namespace ti::wrappers {

// The compiler and all its arguments.
Words command_line(const Toolchain& tools, const Request& request);

// What -show, --showme:link and their like print. Throws std::runtime_error.
Words answer_query(const Toolchain& tools, Request request);

// With the quotes that a shell needs.
std::string shell_command(const Words& words);

}  // namespace ti::wrappers
