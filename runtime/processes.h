// The processes above this rank.
#pragma once

#include <sys/types.h>

#include <span>

namespace ti::runtime {

// Reads the start of a file in /proc/PROCESS, and ends it with a zero. The size read, or -1.
ssize_t read_about(pid_t process, const char* name, std::span<char> text);

pid_t parent_of(pid_t process);

// The nearest ancestor that is not itself a part of this rank, as a script around the program is.
pid_t find_launcher();

}  // namespace ti::runtime
